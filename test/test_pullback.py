import math

import numpy as np
import pytest

from endosight.errors import InputError
from endosight.joints import JointTrack
from endosight.pullback.move import Move
from endosight.pullback.profile import plan
from endosight.pullback.settings import Limits
from endosight.sim.axis import Axis

LIMITS = Limits(min_position_m=-0.05, max_position_m=0.05, max_speed_m_s=0.01, max_acceleration_m_s2=0.02)
STEP_S = 0.01


def follow(move, axis, measure=lambda axis, _: axis.motor, elapsed_s=lambda _: STEP_S):
    """The measured and the commanded position at each step."""
    trace = []
    while not (move.fault or move.has_arrived):
        measured_m = measure(axis, len(trace))
        axis.command(move.step(measured_m, elapsed_s(len(trace))))
        axis.step(STEP_S)
        trace.append((measured_m, move.command_m))
    return np.transpose(trace)


def test_any_planned_profile_is_smooth_and_within_the_limits():
    rng, planned = np.random.default_rng(0), 0
    for start_m, distance_m, speed_m_s in rng.uniform((-0.05, -0.03, 1e-3), (0.05, 0.03, 0.012), (60, 3)):
        try:
            profile = plan(start_m, distance_m, speed_m_s, LIMITS)
        except InputError:
            continue
        times_s, step_s = np.linspace(-0.1, profile.duration_s + 0.1, 4000, retstep=True)
        places_m = np.array([profile.position_m(time_s) for time_s in times_s])
        speeds, accelerations = np.diff(places_m) / step_s, np.diff(places_m, 2) / step_s**2
        assert places_m[[0, -1]] == pytest.approx([start_m, start_m + distance_m])
        assert np.abs(places_m).max() <= 0.05
        assert (speeds * distance_m >= -1e-12).all()
        assert np.abs(speeds).max() == pytest.approx(speed_m_s, rel=1e-3)
        assert np.abs(accelerations).max() <= 0.02 * 1.001
        assert np.abs(np.diff(accelerations)).max() < 0.02 * math.pi * step_s / profile.ramp_s * 1.01
        planned += 1
    assert planned > 25


@pytest.mark.parametrize(
    ("goal", "cause"),
    [
        ((0.04, 0.02, 0.002), "end at 60.00 mm, outside the travel"),
        ((0.06, -0.02, 0.002), "start at 60.00 mm"),
        ((0, 0.01, 0.011), "speed of 11 mm/s"),
        ((0, 0.01, 0), "speed of 0 mm/s"),
        ((0, 0.01, -0.002), "speed of -2 mm/s"),
        ((0, 0.001, 0.01), "acceleration"),
        ((0, 0, 0.002), "zero"),
        ((0, math.nan, 0.002), "finite"),
        ((0, 0.01, math.inf), "finite"),
    ],
)
def test_goal_outside_the_limits_is_refused(goal, cause):
    with pytest.raises(InputError, match=cause):
        plan(*goal, LIMITS)


def test_nothing_is_planned_until_every_limit_is_set():
    with pytest.raises(InputError, match=r"not configured: set max_acceleration_m_s2$"):
        plan(0, 0.01, 0.002, Limits(max_position_m=0.05, max_speed_m_s=0.01))


@pytest.mark.parametrize("distance_m", [0.02, -0.02])
def test_slow_joint_arrives_and_is_never_led_by_half_a_millimetre(distance_m):
    move = Move(plan(0.01, distance_m, 0.003, LIMITS), LIMITS)
    measured_m, commanded_m = follow(move, Axis(0.01, lag_s=0.11, ripple=0.15))
    assert move.has_arrived
    assert measured_m[-1] == pytest.approx(0.01 + distance_m, abs=1e-4)
    assert 0.4e-3 < np.abs(commanded_m - measured_m).max() < 0.5e-3


@pytest.mark.parametrize("distance_m", [0.02, 0.0004])
def test_jammed_joint_is_a_following_error_and_stops_being_pushed(distance_m):
    move = Move(plan(0, distance_m, 0.002, LIMITS), LIMITS)
    _, commanded_m = follow(move, Axis(0, 0.02), lambda axis, _: min(axis.motor, 2e-4))
    assert "following error" in move.fault
    assert commanded_m.max() < 2e-4 + 0.5e-3
    assert commanded_m[-1] == 2e-4


def test_wild_reading_stops_the_move_without_a_jump():
    move = Move(plan(0, 0.02, 0.002, LIMITS), LIMITS)
    _, commanded_m = follow(move, Axis(0, 0.02), lambda axis, step: 0.015 if step == 100 else axis.motor)
    assert move.fault
    assert commanded_m[-1] == commanded_m[-2]


def test_stalled_computer_does_not_catch_up_in_a_jump():
    move = Move(plan(0, 0.01, 0.002, LIMITS), LIMITS)
    _, commanded_m = follow(move, Axis(0, 0.02), elapsed_s=lambda step: 2.0 if step == 100 else STEP_S)
    assert move.has_arrived
    assert np.diff(commanded_m).max() < 1e-4


def test_simulated_axis_has_its_lag_backlash_and_ripple():
    axis, trace = Axis(0, lag_s=0.05, backlash=2e-4, ripple=0.3), []
    for step in range(4000):
        axis.command(0.002 * step / 1000)
        axis.step(0.001)
        trace.append(axis.motor)
    speeds = np.diff(trace[1000:]) / 0.001 / 0.002
    assert np.ptp(speeds) / 2 == pytest.approx(0.3, abs=0.03)
    assert axis.motor - axis.tip == pytest.approx(1e-4)


def test_joint_is_interpolated_but_never_guessed():
    track = JointTrack("slide", -0.001)
    for stamp_s, position in (0, 7.0), (1.0, 1.0), (1.1, 2.0), (1.15, math.nan), (2.0, 3.0):
        track.add(stamp_s, ["bend", "slide"], [9.0, position])
    found = [track.at(stamp_s) for stamp_s in (0, 0.99, 1.0, 1.025, 1.5, 2.0, 2.01)]
    assert found == pytest.approx(
        [math.nan, math.nan, -1e-3, -1.25e-3, math.nan, -3e-3, math.nan], nan_ok=True
    )
    track.add(0.5, ["slide"], [5.0])
    assert math.isnan(track.at(1.0))
