"""A program's dual: derived entry by entry where that works, else in matrix form, else defined."""

from __future__ import annotations

from typing import Any

import sympy as sp

from karush.lessons.document import Document, listed
from karush.lessons.numbers import total
from karush.lessons.program.case import Case, Entries
from karush.lessons.program.closed_form import ClosedForm, closed_form
from karush.lessons.program.statement import show_program
from karush.program.condensed import is_quadratic
from karush.structures.cones import Kind

_MOST_EXPANDED = 10  # terms of a quadratic dual that is also multiplied out


def derive(out: Document, case: Case) -> Any:
    """Returns the dual objective, if it was found in closed form."""
    out.heading("The dual")
    if not case.constraints:
        out.say(
            "With no constraints there are no multipliers to choose, and the dual is just the optimal value.",
            "A bound that can be checked comes from giving each nonlinear term a variable and a constraint of its",
            "own, and taking the dual of that. We call this bound $D$.",
        )
        return None
    out.say(
        "The dual function is the least value of $L$, with no constraints on the variables"
        + (", and its sign changed back:" if case.sign < 0 else ":")
    )
    out.show(f"D({case.duals}) & = {'−' * (case.sign < 0)}min_{{{case.x}}} L")
    out.say(
        f"Whatever multipliers we choose{', within their limits' * ('λ' in case.duals)}, $D$ is",
        f"{'a lower' if case.sign > 0 else 'an upper'} bound on $f$ at every feasible point. The dual problem",
        "asks for the best such bound.",
    )
    if case.entries and (found := closed_form(case.entries, case.sign)):
        _minimise(out, case.entries, found)
        return _dual_problem(out, case, case.entries, found)
    if case.form.structure.polyhedral and (not case.form.auxiliary_rows or is_quadratic(case.form)):
        _matrix_form(out, case)
    else:
        out.say("Here the minimum is not worked out in closed form. Its value is found numerically.")
    return None


def _minimise(out: Document, entries: Entries, found: ClosedForm) -> None:
    write = entries.write

    def collected(v: Any) -> str:
        slope = found.slopes[v]
        return f"({write(slope)}){'·' * ('«' in v.name)}{v}" if slope.is_Add else write(slope * v)

    curved = [write(found.quadratic), *map(write, found.own.values())]
    terms = [*curved, *map(collected, entries.variables), write(found.rest)]
    out.say("To find the minimum, collect the terms of $L$ by variable:")
    out.show(f"L & = {total(term for term in terms if term != '0')}")
    if found.linear:
        names = (
            "every variable"
            if len(found.linear) == len(entries.variables) > 1
            else listed([f"${v}$" for v in found.linear])
        )
        out.say(
            f"$L$ is linear in {names}, so it falls to $−∞$ unless",
            "each coefficient is zero. Then those terms drop out."
            if len(found.linear) > 1
            else "the coefficient is zero. Then that term drops out.",
        )
    if found.minimisers:
        needs = listed([f"${_related(entries, *each)}$" for each in found.conditions])
        lead = "The other terms are" if found.linear else "This is"
        out.say(f"Provided that {needs}, {lead.lower()}" if needs else lead, "least at")
        out.show(
            *(f"{v} & = {write(found.minimisers[v])}" for v in entries.variables if v in found.minimisers)
        )
    if found.wolfe:
        out.say(
            f"The quadratic part is flat in some direction, so stationarity does not fix {listed([f'${v}$' for v in found.wolfe])}.",
            "We keep them, with stationarity as a constraint. Under it, the quadratic and the linear terms add up",
            "to minus the quadratic ones. This form is called Wolfe's dual.",
        )


def _dual_problem(out: Document, case: Case, entries: Entries, found: ClosedForm) -> Any:
    write, constraints, dropped = entries.write, [], []
    for v in found.linear:
        sign = next((r.multiplier for r in entries.rows if r.relation != "=" and r.g == -v), None)
        dropped += [] if sign is None else [sign]
        slope, relation = (found.slopes[v], "=") if sign is None else (found.slopes[v] + sign, "≥")
        constraints.append(f'{_related(entries, slope, relation)} & "from " {v}')
    constraints += [
        f'{_related(entries, found.quadratic.diff(v) + found.slopes[v], "=")} & "from " {v}'
        for v in found.wolfe
    ]
    constraints += [_related(entries, *each) for each in found.conditions]
    if signed := [
        r.multiplier.name for r in entries.rows if r.relation != "=" and r.multiplier not in dropped
    ]:
        constraints.append(f"{', '.join(signed)} ≥ 0")
    names = listed([f"${each}$" for each in dropped], 24)
    out.say(
        (
            f"The multiplier of a plain sign constraint, here {names}, appears in one of these equations and"
            " nowhere else. It can be any number from $0$ up, so we drop it and leave an inequality."
        )
        * bool(dropped),
        "Putting this into $L$ leaves the dual problem:"
        if found.minimisers
        else "That leaves the dual problem:",
    )
    objective = case.sign * found.least
    written = write(objective)
    if objective.is_polynomial() and (expanded := sp.expand(objective)) != objective:
        written += f" = {write(expanded)}" * (len(sp.Add.make_args(expanded)) <= _MOST_EXPANDED)
    show_program(out, -case.sign, written, constraints)
    return objective


def _related(entries: Entries, e: Any, relation: str) -> str:
    """e `relation` 0, with its constant on the right and as few minus signs as can be."""
    constant, rest = e.as_coeff_Add()
    signs = [-1 if term.could_extract_minus_sign() else 1 for term in sp.Add.make_args(rest)]
    if sum(signs) < 0 or (sum(signs) == 0 and constant > 0):
        constant, rest, relation = -constant, -rest, {"≥": "≤", ">": "<", "=": "="}[relation]
    return f"{entries.write(rest)} {relation} {entries.write(-constant)}"


def _matrix_form(out: Document, case: Case) -> None:
    curved, kinds = bool(case.form.structure.P.nnz), set(case.kinds.values())
    A, E = Kind.NONNEGATIVE in kinds, Kind.ZERO in kinds
    slope = total(["q", "Aᵀλ" * A, "Eᵀν" * E])
    rest = total(["r", "−b·λ" * A, "−e·ν" * E])
    stacked = ["the inequalities into $Ax ≤ b$"] * A + ["the equations into $Ex = e$"] * E
    out.say(
        f"For this section alone, stack the variables into one vector $x$, {listed(stacked)}, and write",
        f"${'−' * (case.sign < 0)}f = {'½xᵀPx + ' * curved}q·x + r$. Collecting the terms in $x$ gives",
    )
    out.show(f"L & = {'½xᵀPx + ' * curved}({slope})·x + {rest}")
    if curved:
        out.say(
            f"This is least where $Px + {slope} = 0$, and there the terms in $x$ add up to $−½xᵀPx$.",
            "If $P$ is invertible, that equation gives $x$. In any case the dual problem is:",
        )
    else:
        out.say("This falls to $−∞$ unless the coefficient of $x$ is zero. That leaves the dual problem:")
    objective = (
        total([rest, "−½xᵀPx" * curved])
        if case.sign > 0
        else total(["−r", "b·λ" * A, "e·ν" * E, "½xᵀPx" * curved])
    )
    show_program(out, -case.sign, objective, [f"{'Px + ' * curved}{slope} = 0", *["λ ≥ 0"] * A])
