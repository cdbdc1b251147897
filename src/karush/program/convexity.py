"""Is a program continuous, real and convex? If not, which expression is at fault?"""

from __future__ import annotations

import copy
from typing import Any

import cvxpy as cp
import numpy as np
import scipy.linalg
import scipy.sparse as sp
from cvxpy.atoms.affine.wraps import nsd_wrap, psd_wrap
from cvxpy.atoms.atom import Atom
from cvxpy.atoms.quad_form import QuadForm
from scipy.sparse.linalg import splu

from karush.data.rows import dense
from karush.errors import InputError
from karush.program.expressions import nodes, rewritten, shown
from karush.program.named import Program
from karush.tolerances import SEMIDEFINITE

_DENSE = 200  # rows up to which a dense factorisation is the faster one


def checked(program: Program) -> Program:
    """The program as it stands now, with its parameters' values as constants. Refuses what is not convex."""
    for name, x in program.variables.items():
        kind = next((kind for kind in ("boolean", "integer") if np.any(x.attributes[kind])), None)
        if kind:
            raise InputError(
                f"The variable {name} is {kind}, and such programs have no multipliers or dual. "
                f"Drop {kind}=True to solve the relaxation"
                + f", with 0 <= {name} <= 1."
                * (kind == "boolean")
            )
    for name in (name for name in program.constraints if not isinstance(name, str)):
        raise InputError(f"A constraint's name must be text, such as 'c{name}', not {name!r}.")
    objective = _checked("The objective", program.objective)
    constraints = {name: _checked(f"The constraint {name!r}", c) for name, c in program.constraints.items()}
    if objective is program.objective and all(c is program.constraints[k] for k, c in constraints.items()):
        return program
    settled = copy.copy(program)
    settled.objective, settled.constraints = objective, constraints
    settled.problem = cp.Problem(objective, list(constraints.values()))
    return settled


def _checked(where: str, part: Any) -> Any:
    def settled(node: Any) -> Any:
        if isinstance(node, cp.Parameter):
            if node.value is None:
                raise InputError(f"{where} has the parameter {node.name()}, which has no value yet.")
            node = cp.Constant(node.value, name=node.name())
        if isinstance(node, cp.Expression) and not node.args and node.is_complex():
            raise InputError(f"{where} is complex in {shown(node)}. Write real and imaginary parts apart.")
        if isinstance(node, Atom) and not node.is_atom_affine() and not node.variables():
            return cp.Constant(node.value)  # CVXPY does not know the sign of log(3)
        if isinstance(node, QuadForm) and node.args[1].is_constant() and not node.args[0].is_constant():
            return _with_known_sign(where, node)
        return node

    if isinstance(part, cp.FiniteSet):
        raise InputError(f"{where} allows a finite set of values only, which makes it an integer program.")
    part = rewritten(part, settled)
    if part.is_dcp():
        return part
    for node in nodes(part):
        if isinstance(node, cp.Expression) and not node.is_dcp():
            raise InputError(
                f"{where} is not convex by CVXPY's rules (DCP): {shown(node)} is neither convex nor concave "
                "as it is written. If it is convex, write it with atoms such as square, quad_form or norm."
            )
    raise InputError(f"{where} is not convex: {_wrong_way(part)}.")


def _wrong_way(part: Any) -> str:
    if isinstance(part, cp.Minimize | cp.Maximize):
        return f"it {part.NAME}s {shown(part.expr)}, which is {_curvature(part.expr)}"
    if isinstance(part, cp.constraints.Inequality):
        smaller, greater = part.args
        side, culprit = ("greater", greater) if smaller.is_convex() else ("smaller", smaller)
        return f"its {side} side, {shown(culprit)}, is {_curvature(culprit)}"
    culprit = next((arg for arg in part.args if not arg.is_affine()), part.args[0])
    return f"{shown(culprit)} is {_curvature(culprit)}, and must be affine there"


def _curvature(expression: Any) -> str:
    return "convex" if expression.is_convex() else "concave"


def _with_known_sign(where: str, form: Any) -> Any:
    """CVXPY's own test rejects valid matrices, and `psd_wrap` makes it accept any. So this one decides."""
    x, matrix = form.args
    P = matrix.value if sp.issparse(matrix.value) else np.atleast_2d(matrix.value)
    if not np.isfinite(abs(P).sum()):
        raise InputError(f"{where} holds a matrix with NaN or infinite entries.")
    for sign, wrap in ((1, psd_wrap), (-1, nsd_wrap)):
        if _is_semidefinite(sign * (P + P.T) / 2):
            if isinstance(matrix, wrap):
                return form
            return QuadForm(x, wrap(matrix.args[0] if isinstance(matrix, psd_wrap | nsd_wrap) else matrix))
    raise InputError(f"{where} is not convex: the matrix of quad_form({shown(x)}, …) is indefinite.")


def _is_semidefinite(P: Any) -> bool:
    n = P.shape[0]
    allowed = SEMIDEFINITE * n * abs(P).max()
    if not allowed or P.diagonal().min() < -allowed:
        return not allowed
    if n <= _DENSE or not sp.issparse(P):
        return not scipy.linalg.lapack.dpotrf(dense(P) + allowed * np.eye(n))[1]
    try:  # with pivots on the diagonal, LU is Cholesky's factorisation
        shifted = sp.csc_array(P + allowed * sp.eye_array(n))
        factors = splu(shifted, "MMD_AT_PLUS_A", diag_pivot_thresh=0.0, options={"SymmetricMode": True})
    except RuntimeError:
        return False
    return bool((factors.perm_r == factors.perm_c).all() and factors.U.diagonal().min() > 0)
