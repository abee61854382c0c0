"""The coordinates in which some contacts are solved. Both give the same impulses."""

import contextlib
from collections.abc import Iterator

import numpy as np

from isogym.backends.fused.engine.algebra import AXES, ZERO, cross, symmetric
from isogym.backends.fused.engine.kinematics import Dof, Frame
from isogym.backends.fused.engine.solver import Solver
from isogym.backends.fused.engine.tracer import Cells, Records, Scalar, vector

Item = dict[str, Cells]
_UPPER = np.triu_indices(6)


class ChainSpace:
    """Each contact keeps three whitened rows, over the degrees of freedom that move it."""

    def __init__(self, solver: Solver, dofs: list[Dof]) -> None:
        self._solver, self._dofs, self._velocity = solver, dofs, solver.velocity(dofs)
        self.fields = {"rows": 3 * len(dofs)}

    def prepare(self, is_touching: Scalar) -> None:
        """Before its first contact is placed."""

    def engaged(self) -> contextlib.AbstractContextManager[None]:
        """Around each pass over its contacts."""
        return contextlib.nullcontext()

    def place(self, item: Item, jacobian: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Returns the contact's rows, its velocity before the step, and its response to an impulse."""
        rows = np.array([self._solver.whiten(row, self._dofs) for row in jacobian])
        item["rows"].set(rows.ravel())
        return rows, jacobian @ vector(dof.rate for dof in self._dofs), symmetric(lambda i, j: rows[i] @ rows[j])

    def rows(self, item: Item) -> np.ndarray:
        return item["rows"].get().reshape(3, -1)

    def gained(self, rows: np.ndarray) -> np.ndarray:
        return rows @ self._velocity.get()

    def push(self, rows: np.ndarray, impulse: np.ndarray) -> None:
        self._velocity.add(impulse @ rows)


class LinkSpace(ChainSpace):
    """Many contacts on one link, as under a foot, share its twist. Each then keeps only its place.

    A pass reads far less memory, which is what a GPU thread waits for.
    """

    def __init__(self, solver: Solver, frame: Frame, has_own_axes: bool) -> None:
        super().__init__(solver, frame.chain)
        self._frame, self.fields = frame, {"arm": 3} | ({"axes": 9} if has_own_axes else {})
        self._link = Records(solver.code, 1, basis=6 * len(frame.chain), response=21, twist=6)

    def prepare(self, is_touching: Scalar) -> None:
        with self._solver.code.when(is_touching):
            spins = np.array([dof.axis if dof.turns else ZERO for dof in self._dofs], dtype=object).T
            jacobian, link = np.vstack([self._frame.jacobian(ZERO), spins]), self._link.append()
            basis = np.array([self._solver.whiten(row, self._dofs) for row in jacobian])
            link["basis"].set(basis.ravel())
            link["response"].set(basis[i] @ basis[j] for i, j in zip(*_UPPER, strict=True))
            link["twist"].set(jacobian @ vector(dof.rate for dof in self._dofs))

    @contextlib.contextmanager
    def engaged(self) -> Iterator[None]:
        code = self._solver.code
        with self._link.each() as link:
            self._twist_before, self._response = link["twist"], np.empty((6, 6), dtype=object)
            self._response[_UPPER] = self._response.T[_UPPER] = link["response"].get()
            self._gained = code.variables(link["basis"].get().reshape(6, -1) @ self._velocity.get())
            self._wrench = code.variables([0.0] * 6)
            yield
            self._velocity.add(self._wrench.get() @ link["basis"].get().reshape(6, -1))

    def place(self, item: Item, where: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """`where` has the arm from the frame's point, and then the contact's axes if it has its own."""
        item["arm"].set(where[0])
        if "axes" in self.fields:
            item["axes"].set(where[1:].ravel())
        rows = self.rows(item)
        moved = rows @ self._response
        return rows, rows @ self._twist_before.get(), symmetric(lambda i, j: moved[i] @ rows[j])

    def rows(self, item: Item) -> np.ndarray:
        arm, axes = item["arm"].get(), item["axes"].get().reshape(3, 3) if "axes" in self.fields else AXES
        return np.array([[*axis, *cross(arm, axis)] for axis in axes], dtype=object)

    def gained(self, rows: np.ndarray) -> np.ndarray:
        return rows @ self._gained.get()

    def push(self, rows: np.ndarray, impulse: np.ndarray) -> None:
        wrench = impulse @ rows
        self._wrench.add(wrench)
        self._gained.add(self._response @ wrench)
