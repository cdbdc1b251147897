"""One file for each model: its forms, its structure, its optimality conditions and its witnesses."""
