import cv2
import numpy as np
import pytest

from endosight.errors import InputError
from endosight.evaluation import placement_error_px
from endosight.mosaic.bump import bump, degenerate
from endosight.mosaic.canvas import Canvas
from endosight.mosaic.graph import Anchored, PoseGraph
from endosight.mosaic.homography import fit, outline, project, translation
from endosight.mosaic.mosaicker import Mosaicker
from endosight.mosaic.settings import MosaicSettings
from endosight.sim import cortex

SHAPE = cortex.FRAME_PX[::-1]


@pytest.fixture(scope="module")
def scene(microscope_case):
    return cv2.imread(str(microscope_case / "mosaic.png"))


def pan(count, step=(6, 2)):
    return np.array([translation(200 + step[0] * k, 300 + step[1] * k) for k in range(count)])


def film(scene, poses):
    return list(cortex.film(np.random.default_rng(0), scene, poses))


def build(frames, **settings):
    mosaicker = Mosaicker(MosaicSettings(**settings))
    return mosaicker, [mosaicker.process(frame, index / 25) for index, frame in enumerate(frames)]


def error_px(placements, poses):
    return placement_error_px(
        np.array([placement.mosaic_from_frame for placement in placements]), poses, SHAPE
    )


def test_rim_caption_and_glints_are_neither_tracked_nor_painted(scene):
    poses = pan(110)
    frames, field = film(scene, poses), cv2.circle(np.zeros((*SHAPE, 1), np.uint8), (360, 288), 280, 1, -1)
    for frame in frames:
        cv2.putText(frame, "ZOOM 4.0", (250, 300), cv2.FONT_HERSHEY_DUPLEX, 1.2, (0, 255, 0), 2)
        cv2.circle(frame, (420, 200), 6, (255, 255, 255), -1)
        frame *= field
    mosaicker, placements = build(frames)
    assert error_px(placements, poses) < 0.5

    to_picture = mosaicker.painter.picture_from_mosaic @ np.linalg.inv(poses[0])
    picture = mosaicker.painter.picture()
    expected = cv2.warpPerspective(scene, to_picture, picture.shape[1::-1])
    swept = np.s_[240:500, 220:900]
    assert np.abs(picture[swept].astype(int) - expected[swept]).max() < 60


def test_bump_is_rejected_and_the_place_is_found_again_turned_and_zoomed(scene):
    knocked = translation(700, 450) @ np.vstack([cv2.getRotationMatrix2D((0, 0), -30, 0.8), [0, 0, 1]])
    poses = np.concatenate([pan(90), [knocked @ translation(-150, -2 * k) for k in range(8)]])
    _, placements = build(film(scene, poses))
    assert placements[90].reason.startswith("bump")
    assert placements[90].mosaic_from_frame is None
    assert error_px(placements[:90] + placements[93:], np.delete(poses, np.s_[90:93], axis=0)) < 0.6


def test_closing_a_loop_corrects_the_frames_before_and_the_live_picture(scene):
    turns = np.linspace(0, 2.2 * np.pi, 200)
    poses = np.array([translation(640 + 560 * np.cos(turn), 460 + 420 * np.sin(turn)) for turn in turns])
    mosaicker, placements = Mosaicker(), []
    for index, frame in enumerate(film(scene, poses)):
        placements.append(mosaicker.process(frame, 0))
        if index % 20 == 0:
            mosaicker.painter.preview(300)
    final = np.array([mosaicker.pose_of(placement.place) for placement in placements])
    assert placement_error_px(final, poses, SHAPE) < min(0.3, error_px(placements, poses) / 2)

    for _ in range(20):
        preview = mosaicker.painter.preview(4000)
    assert not mosaicker.painter.preview_is_behind
    np.testing.assert_array_equal(preview, mosaicker.painter.picture())


@pytest.mark.parametrize("seed", range(3))
def test_pose_graph_recovers_the_poses_that_its_links_came_from(seed):
    rng, graph = np.random.default_rng(seed), PoseGraph(SHAPE)
    size = np.array([[0.1, 0.1, 150], [0.1, 0.1, 150], [5e-5, 5e-5, 0]])
    true = np.eye(3) + size * np.r_[np.zeros((1, 3, 3)), rng.normal(size=(5, 3, 3))]
    for node, pose in enumerate(true):
        graph.add(pose + (node > 0) * size * rng.normal(0, 0.03, (3, 3)))
        for other in range(max(node - 2, 0), node):
            graph.link(
                node, Anchored(other, np.linalg.solve(true[other], pose)), rng.uniform(0, 500, (30, 2))
            )
    assert np.abs(project(graph.relaxed(), outline(SHAPE)) - project(true, outline(SHAPE))).max() < 0.01


def test_unrelated_views_are_never_placed(scene):
    elsewhere = cortex.cortex(np.random.default_rng(9))
    mosaicker, placements = build(film(scene, pan(5)) + film(elsewhere, pan(12, (90, 40))))
    assert {placement.state for placement in placements[5:]} == {"lost"}
    assert mosaicker.painter.picture().shape[1] < 760


def test_mosaic_waits_for_a_view_with_detail(scene):
    blank = [np.zeros((*SHAPE, 3), np.uint8), np.full((*SHAPE, 3), 140, np.uint8)]
    _, placements = build(blank + film(scene, pan(12)))
    assert [placement.state for placement in placements[:2]] == ["searching"] * 2
    assert placements[-1].state == "tracking"


def test_mosaic_stops_growing_at_its_limit(scene):
    mosaicker, placements = build(film(scene, pan(60)), max_megapixels=0.5)
    assert "max_megapixels" in placements[-1].reason
    assert mosaicker.painter.picture()[..., 0].size <= 0.5e6


def test_change_of_frame_size_is_refused(scene):
    with pytest.raises(InputError, match="size changed"):
        build([scene[:400, :400], scene[:300, :400]])


@pytest.mark.parametrize("seed", range(5))
def test_fit_ignores_outliers(seed):
    rng = np.random.default_rng(seed)
    true = np.eye(3) + rng.normal(size=(3, 3)) * [[0.05, 0.05, 30], [0.05, 0.05, 30], [1e-5, 1e-5, 0]]
    source = rng.uniform(0, 300, (120, 2))
    target = project(true, source) + rng.normal(0, 0.05, source.shape)
    target[:40] = source[:40] + 60
    found, inliers = fit(source, target, 1.0)
    assert np.abs(project(found, source) - project(true, source)).max() < 0.15
    assert inliers.tolist() == [False] * 40 + [True] * 80


def test_filter_tells_bumps_from_use():
    assert not bump(translation(20, -10) @ np.diag([1.02, 1.02, 1]), SHAPE, 0.12)
    assert "jumped" in bump(translation(200, 0), SHAPE, 0.12)
    assert "scale" in bump(np.diag([1.1, 1, 1]), SHAPE, 0.12)
    assert not degenerate(translation(-5000, 9000) @ np.diag([2, 2, 1]), SHAPE)
    keystoned = np.array([[1, 0, 0], [0, 1, 0], [-2e-3, 0, 1]])
    for homography in np.diag([-1, 1, 1]), np.diag([50, 50, 1]), keystoned, np.full((3, 3), np.nan):
        assert degenerate(homography, SHAPE)


def test_canvas_grows_in_any_direction_and_favours_the_newest_view(scene):
    canvas, merit = Canvas(), np.full((300, 400), 255, np.uint8)
    canvas.paint(scene[:300, :400], merit, translation(-700, -290))
    for shade in 0, 200, 200, 200:
        canvas.paint(np.full((300, 400, 3), shade, np.uint8), merit, np.eye(3))
    bounds = np.array([[-700, -290], [400, 300]])
    picture = canvas.picture(bounds)
    np.testing.assert_array_equal(picture[:300, :400], scene[:300, :400])
    assert picture[290:, 700:].min() >= 195
    assert canvas.picture(bounds, 220).shape == (118, 220, 3)
