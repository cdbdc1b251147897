"""k-means and k-medoids, with certified lower bounds."""
