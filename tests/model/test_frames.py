"""Poses, against USD's own arithmetic."""

import itertools

import numpy as np
from pxr import Gf

from isogym.model import axis_frame, pose_matrix, pose_vector

QUATERNIONS = [*np.random.default_rng(0).normal(size=(50, 4)), *itertools.product((-1, 0, 1), repeat=4)]


def test_a_pose_is_usds_to_the_sign():
    for *xyz, w in np.array(QUATERNIONS, dtype=float).tolist():
        theirs = Gf.Matrix4d(Gf.Matrix3d(Gf.Quatd(w, *xyz).GetNormalized()), Gf.Vec3d(1, 2, 3))
        np.testing.assert_allclose(pose_matrix((1, 2, 3), (*xyz, w)), np.array(theirs).T, atol=1e-14)
        quat = theirs.ExtractRotationQuat()
        expected = [1, 2, 3, *quat.GetImaginary(), quat.GetReal()]
        np.testing.assert_allclose(pose_vector(np.array(theirs).T), expected, atol=1e-14)


def test_an_axis_frame_takes_the_least_turn():
    for axis in filter(np.any, np.array(QUATERNIONS, dtype=float)[:, :3]):
        frame, index = axis_frame(axis)
        turn = Gf.Matrix3d(Gf.Rotation(Gf.Vec3d(*np.eye(3)[index]), Gf.Vec3d(*axis)))
        np.testing.assert_allclose(frame[:3, :3], np.array(turn).T, atol=1e-12)
