import cv2
import numpy as np
import pytest

from endosight.errors import InputError
from endosight.evaluation import placement_error_px
from endosight.io.mosaics import read_transforms
from endosight.mosaic import mapper
from endosight.mosaic.bump import bump, degenerate
from endosight.mosaic.evaluation import five_frame_ssim, wilcoxon_p
from endosight.mosaic.graph import Link, PoseGraph
from endosight.mosaic.homography import fit, outline, project, translation
from endosight.mosaic.layout import Layout
from endosight.mosaic.lens import NEUTRAL_RADIUS, Lens
from endosight.mosaic.mosaicker import Mosaicker
from endosight.mosaic.saving import Snapshot
from endosight.mosaic.settings import MosaicSettings
from endosight.sim import cortex
from endosight.sim.theatre import Theatre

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


def final_poses(mosaicker):
    return list(mosaicker.poses_on(mosaicker.sheets()[0]))


def error_px(found, poses):
    placed = [n for n, pose in enumerate(found) if pose is not None]
    return placement_error_px(np.array([found[n] for n in placed]), poses[placed], SHAPE)


def on_scene(mosaicker, scene, poses):
    """The picture laid over the scene, by the frames' middles and corners."""
    sheet, found = mosaicker.sheets()[0], final_poses(mosaicker)
    probes = outline(SHAPE) * 0.65 + np.array(cortex.FRAME_PX) * 0.175
    ours, theirs = (
        project(np.array(each), probes).reshape(-1, 2) for each in (sheet.picture_from_mosaic @ found, poses)
    )
    return cv2.warpPerspective(sheet.picture(), cv2.findHomography(ours, theirs)[0], scene.shape[1::-1])


def departure(picture, scene, region):
    """The worst difference from the scene, a few pixels across, apart from overall brightness."""
    ours, theirs = (image[region].astype(np.float32) for image in (picture, scene))
    return cv2.blur(np.abs(ours * theirs.mean() / ours.mean() - theirs), (7, 7)).max()


def test_rim_caption_and_glints_are_neither_tracked_nor_painted(scene):
    poses = pan(110)
    frames, field = film(scene, poses), cv2.circle(np.zeros((*SHAPE, 1), np.uint8), (360, 288), 280, 1, -1)
    for frame in frames:
        cv2.putText(frame, "ZOOM 4.0", (250, 300), cv2.FONT_HERSHEY_DUPLEX, 1.2, (0, 255, 0), 2)
        cv2.circle(frame, (420, 200), 6, (255, 255, 255), -1)
        frame *= field
    mosaicker, _ = build(frames)
    assert error_px(final_poses(mosaicker), poses) < 0.5
    assert departure(on_scene(mosaicker, scene, poses), scene, np.s_[540:800, 420:1100]) < 20


@pytest.mark.parametrize(
    ("theatre", "within_px", "within_levels"),
    [
        (Theatre(lamp=True), 0.3, 20),
        (Theatre(forceps=range(20, 90)), 0.3, 20),
        (Theatre(forceps=range(20, 90), forceps_bgr=(150, 150, 150)), 0.3, 20),
        (Theatre(interlaced=True), 0.3, 25),
        (Theatre(pulse_px=1.5), 4, 90),
    ],
    ids=["lamp", "blue forceps", "steel forceps", "interlaced", "pulse"],
)
def test_theatre_leaves_the_places_and_the_picture_true(scene, theatre, within_px, within_levels):
    poses = pan(100, (8, 2))
    mosaicker, _ = build(theatre.film(np.random.default_rng(0), scene, poses))
    assert error_px(final_poses(mosaicker), poses) < within_px
    assert departure(on_scene(mosaicker, scene, poses), scene, np.s_[520:850, 300:1500]) < within_levels


def test_barrel_distortion_is_learnt_and_taken_out(scene):
    poses = pan(120, (8, 2))
    mosaicker, _ = build(Theatre(barrel=0.05).film(np.random.default_rng(0), scene, poses))
    assert mosaicker.sheets()[0].layout.lens.barrel == pytest.approx(0.05, abs=0.005)
    assert (
        error_px(final_poses(mosaicker)[60:], poses[60:] @ about_middle(0, 1 + 0.05 * NEUTRAL_RADIUS**2))
        < 0.6
    )


def test_changed_tissue_shows_as_it_is_now_and_a_blurred_view_does_not_replace_it(scene):
    later, poses = scene.copy(), np.concatenate([pan(30), pan(30)[::-1], pan(30)])
    cv2.circle(later, (650, 600), 50, (20, 20, 140), -1)
    blurred = [cv2.GaussianBlur(frame, (0, 0), 3.5) for frame in film(later, poses[60:])]
    mosaicker, _ = build(film(scene, poses[:30]) + film(later, poses[30:60]) + blurred)
    assert departure(on_scene(mosaicker, scene, poses), later, np.s_[450:750, 450:850]) < 25


def about_middle(turn_deg, zoom):
    return np.vstack([cv2.getRotationMatrix2D((359.5, 287.5), turn_deg, zoom), [0, 0, 1]])


@pytest.mark.parametrize(("turn_deg", "zoom"), [(30, 0.8), (170, 1.4), (-95, 0.45)])
def test_place_is_found_within_half_a_second_of_a_bump(scene, turn_deg, zoom):
    knocked = translation(300, 330) @ about_middle(turn_deg, zoom)
    poses = np.concatenate([pan(90), [knocked @ translation(0, 2 * k) for k in range(16)]])
    mosaicker, placements = build(film(scene, poses))
    assert {placement.piece for placement in placements} == {0}
    assert {placement.state for placement in placements[102:]} == {"tracking"}
    assert error_px(final_poses(mosaicker), poses) < 0.6


def test_unseen_tissue_starts_a_piece_that_joins_when_the_two_meet(scene, tmp_path):
    back = [translation(1200 - 9 * k, 500) @ about_middle(100, 1) for k in range(90)]
    poses = np.concatenate([pan(20), back])
    frames, mosaicker = film(scene, poses), Mosaicker()
    early = [mosaicker.process(frame, 0) for frame in frames[:40]]
    assert [(p.state, p.piece) for p in early[19::10]] == [("tracking", 0), ("lost", 0), ("tracking", 1)]
    Snapshot(mosaicker).save(tmp_path)
    assert len(read_transforms(tmp_path)) <= 20
    assert cv2.imread(str(tmp_path / "other_pieces.png")).any()

    late = [mosaicker.process(frame, 0) for frame in frames[40:]]
    assert (late[-1].piece, len(mosaicker.sheets())) == (0, 1)
    assert final_poses(mosaicker)[35] is not None
    assert error_px(final_poses(mosaicker), poses) < 0.5


def test_saved_mosaic_resumes(scene, tmp_path):
    first, _ = build(film(scene, pan(50)))
    first.state().save(tmp_path / "mosaic.state")
    poses = pan(110)[30:]
    second, placements = build(film(scene, poses), resume=str(tmp_path / "mosaic.state"))
    assert project(placements[0].mosaic_from_frame, np.zeros((1, 2)))[0] == pytest.approx((180, 60), abs=0.3)
    assert departure(on_scene(second, scene, poses), scene, np.s_[520:850, 220:1400]) < 20

    (tmp_path / "mosaic.state").write_bytes((tmp_path / "mosaic.state").read_bytes()[:-999])
    with pytest.raises(InputError, match="not a readable Endosight mosaic"):
        build([], resume=str(tmp_path / "mosaic.state"))


@pytest.mark.parametrize("small_nodes", [mapper.SMALL_NODES, 4], ids=["small", "as if large"])
def test_closing_a_loop_corrects_the_frames_before(scene, monkeypatch, small_nodes):
    for name, value in {"SMALL_NODES": small_nodes, "LATEST_NODES": 3, "WHOLE_GROWTH": 1.7}.items():
        monkeypatch.setattr(mapper, name, value)
    turns = np.linspace(0, 2.2 * np.pi, 200)
    poses = np.array([translation(640 + 560 * np.cos(turn), 460 + 420 * np.sin(turn)) for turn in turns])
    mosaicker, placements = build(film(scene, poses))
    live = [placement.mosaic_from_frame for placement in placements]
    assert error_px(final_poses(mosaicker), poses) < min(0.1, 0.6 * error_px(live, poses))


def test_same_ground_again_and_again_keeps_no_more(scene):
    there = film(scene, pan(25, (12, 0)))
    mosaicker, sizes = Mosaicker(), []
    for _ in range(8):
        for frame in there + there[::-1]:
            mosaicker.process(frame, 0)
        sizes.append((len(mosaicker.live_sheet().views), len(mosaicker.live_sheet().layout.poses)))
    assert sizes[-1] == sizes[3]


@pytest.mark.parametrize("method", ["paper", "detector_knn", "sift", "orb"])
def test_chain_of_matches_follows_and_leaves_out_a_bump(scene, method):
    poses = pan(16)
    poses[8] = translation(130, 0) @ poses[8]
    mosaicker, placements = build(film(scene, poses), method=method)
    assert [n for n, placement in enumerate(placements) if placement.reason.startswith("bump")] == [8]
    assert error_px(final_poses(mosaicker), poses) < (4 if method == "orb" else 1)
    assert placements[-1].keypoints > placements[-1].matches >= placements[-1].inliers > 30


def test_five_frame_ssim_ranks_true_transforms_first_and_counts_rejections_as_zero(scene):
    poses = pan(51)
    frames, true = film(scene, poses), dict(enumerate(poses))
    right, wrong = (five_frame_ssim(frames, each) for each in (true, dict(enumerate(pan(51, (7, 2))))))
    assert right.min() > 0.85 > wrong.max()
    assert wilcoxon_p(right, wrong) == pytest.approx(2 / 2**10)
    del true[10]
    assert np.flatnonzero(five_frame_ssim(frames, true) == 0).tolist() == [1, 2]


@pytest.mark.parametrize("seed", range(3))
def test_pose_graph_recovers_the_poses_that_its_links_came_from(seed):
    rng, size = np.random.default_rng(seed), np.array([[0.1, 0.1, 150], [0.1, 0.1, 150], [5e-5, 5e-5, 0]])
    true = np.eye(3) + size * np.r_[np.zeros((1, 3, 3)), rng.normal(size=(5, 3, 3))]
    start = true + size * np.r_[np.zeros((1, 3, 3)), rng.normal(0, 0.03, (5, 3, 3))]
    graph = PoseGraph(Layout(Lens(SHAPE), start, np.zeros(6, int)))
    for node, other in (pair for pair in np.ndindex(6, 6) if 0 < pair[0] - pair[1] < 3):
        ours = rng.uniform(0, 500, (200, 2))
        graph.link(
            Link(
                node,
                other,
                ours,
                project(np.linalg.solve(true[other], true[node]), ours),
                np.tile(np.eye(2), (200, 1, 1)),
            )
        )
    assert np.abs(project(graph.relaxed().poses, outline(SHAPE)) - project(true, outline(SHAPE))).max() < 0.05


def test_unrelated_views_are_never_placed(scene):
    elsewhere = cortex.cortex(np.random.default_rng(9))
    mosaicker, placements = build(film(scene, pan(5)) + film(elsewhere, pan(12, (90, 40))))
    assert {placement.state for placement in placements[5:]} == {"lost"}
    assert mosaicker.live_sheet().picture().shape[1] < 760


def test_mosaic_waits_for_a_view_with_detail(scene):
    blank = [np.zeros((*SHAPE, 3), np.uint8), np.full((*SHAPE, 3), 140, np.uint8)]
    _, placements = build(blank + film(scene, pan(12)))
    assert [placement.state for placement in placements[:2]] == ["searching"] * 2
    assert placements[-1].state == "tracking"


def test_mosaic_stops_growing_at_its_limit(scene):
    mosaicker, placements = build(film(scene, pan(60)), max_megapixels=0.5)
    assert "max_megapixels" in placements[-1].reason
    assert mosaicker.live_sheet().picture()[..., 0].size <= 0.5e6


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
