"""COLMAP models through the command, judged by pycolmap's projection and bundle adjustment."""

import shutil

import pytest

pycolmap = pytest.importorskip("pycolmap", reason="pycolmap is not installed")
np = pytest.importorskip("numpy")

DATA_SETS = [
    "crane_mast_txt",
    "opencv_txt",
    "rigs_frames_bin",
    "rigs_frames_small_txt",
    "sceaux_bin",
]
ONE_FOCAL, TWO_FOCALS = [900, 500, 390], [900, 950, 500, 390]
TERMS = [0.08, -0.03, 0.004, -0.006, 0.02, 0.05, -0.007, 0.009]
CAMERAS = {
    "SIMPLE_PINHOLE": ONE_FOCAL,
    "PINHOLE": TWO_FOCALS,
    "SIMPLE_RADIAL": ONE_FOCAL + TERMS[:1],
    "RADIAL": ONE_FOCAL + TERMS[:2],
    "OPENCV": TWO_FOCALS + TERMS[:4],
    "OPENCV_FISHEYE": TWO_FOCALS + TERMS[:4],
    "FULL_OPENCV": TWO_FOCALS + TERMS,
    "FOV": [*TWO_FOCALS, 0.9],
    "SIMPLE_RADIAL_FISHEYE": ONE_FOCAL + TERMS[:1],
    "RADIAL_FISHEYE": ONE_FOCAL + TERMS[:2],
    "THIN_PRISM_FISHEYE": TWO_FOCALS + TERMS,
}


def distances(model):
    """Per point, from each of its keypoints to its projection. One behind a camera counts too."""
    result = {point: [] for point in model.points3D}
    for image in model.images.values():
        seen = image.get_observation_points2D()
        if not seen:
            continue
        local = image.cam_from_world() * np.array([model.point3D(k.point3D_id).xyz for k in seen])
        pixels = image.camera.img_from_cam(local, check_cheirality=False)
        for keypoint, pixel in zip(seen, pixels, strict=True):
            result[keypoint.point3D_id].append(np.linalg.norm(pixel - keypoint.xy))
    return result


def chi2(model):
    return sum(d * d for track in distances(model).values() for d in track)


def adjusted_chi2(folder):
    model = pycolmap.Reconstruction(folder)
    observations = model.compute_num_observations()
    pycolmap.bundle_adjustment(model, pycolmap.BundleAdjustmentOptions(print_summary=False))
    assert model.compute_num_observations() == observations
    return chi2(model)


def all_but_estimates(model):
    cameras = {
        i: (c.model, c.width, c.height, c.principal_point_x, c.principal_point_y)
        for i, c in model.cameras.items()
    }
    images = {
        i: (m.name, m.camera_id, m.frame_id, [(*k.xy, k.point3D_id) for k in m.points2D])
        for i, m in model.images.items()
    }
    points = {
        i: (*p.color, [(e.image_id, e.point2D_idx) for e in p.track.elements])
        for i, p in model.points3D.items()
    }
    return cameras, images, points


def assert_refined(helmert, folder, output):
    report = helmert.json("solve", folder, "-o", output)
    before, after = pycolmap.Reconstruction(folder), pycolmap.Reconstruction(output)
    assert all_but_estimates(after) == all_but_estimates(before)
    assert sorted(p.name for p in output.iterdir()) == sorted(p.name for p in folder.iterdir())
    for point, track in distances(after).items():
        assert after.point3D(point).error == pytest.approx(np.mean(track), abs=1e-8)
    ours, theirs = chi2(after), adjusted_chi2(folder)
    print(f"{folder.name}: start {chi2(before):.6f}, Helmert {ours:.6f}, pycolmap {theirs:.6f}")
    assert ours == pytest.approx(report["final_chi2"], rel=1e-9)
    assert ours <= theirs * (1 + 1e-6)  # the default tolerance
    thorough = helmert.json("solve", folder, "--tolerance", "1e-12")
    assert thorough["final_chi2"] <= theirs * (1 + 1e-11)


def rig_model(folder, write):
    pycolmap.set_random_seed(1)
    options = pycolmap.SyntheticDatasetOptions(num_cameras_per_rig=3, num_points3D=60)
    model = pycolmap.synthesize_dataset(options)
    noise = pycolmap.SyntheticNoiseOptions(
        rig_from_world_translation_stddev=0.02,
        rig_from_world_rotation_stddev=0.5,
        point3D_stddev=0.02,
        point2D_stddev=0.5,
    )
    pycolmap.synthesize_noise(noise, model)
    folder.mkdir()
    getattr(model, write)(folder)
    return folder


@pytest.mark.parametrize("name", CAMERAS)
def test_each_camera_model_projects_as_in_pycolmap(helmert, tmp_path, name):
    camera = pycolmap.Camera(model=name, width=1000, height=780, params=CAMERAS[name])
    points = np.random.default_rng(1).uniform([-2, -2, 1.5], [2, 2, 4], (40, 3))
    points[0] = [0, 0, 2]
    pixels = camera.img_from_cam(points)
    keypoints = " ".join(f"{x:.17g} {y:.17g} {i}" for i, (x, y) in enumerate(pixels))
    tracks = [f"{i} {x:.17g} {y:.17g} {z:.17g} 0 0 0 0 1 {i}" for i, (x, y, z) in enumerate(points)]
    (tmp_path / "cameras.txt").write_text(f"1 {name} 1000 780 {' '.join(map(str, CAMERAS[name]))}")
    (tmp_path / "images.txt").write_text(f"1 1 0 0 0 0 0 0 1 a.jpg\n{keypoints}\n")
    (tmp_path / "points3D.txt").write_text("\n".join(tracks))
    report = helmert.json("info", tmp_path)
    assert report["factors"] == len(points)
    assert report["chi2"] < 1e-20


@pytest.mark.parametrize("name", DATA_SETS)
def test_real_models_reach_pycolmaps_cost(helmert, shared, tmp_path, name):
    assert_refined(helmert, shared / "data" / "colmap" / name, tmp_path / "refined")


@pytest.mark.parametrize("write", ["write_text", "write_binary"])
def test_rigs_reach_pycolmaps_cost_and_images_follow_their_frames(helmert, tmp_path, write):
    output = tmp_path / "refined"
    assert_refined(helmert, rig_model(tmp_path / "rigs", write), output)
    by_frames = chi2(pycolmap.Reconstruction(output))
    for path in [*output.glob("rigs.*"), *output.glob("frames.*")]:
        path.unlink()
    assert chi2(pycolmap.Reconstruction(output)) == pytest.approx(by_frames, rel=1e-9)


def test_conversion_gives_pycolmaps_own_bytes(helmert, tmp_path):
    text, binary = (
        rig_model(tmp_path / "a", "write_text"),
        rig_model(tmp_path / "b", "write_binary"),
    )
    helmert("convert", text, "-o", tmp_path / "out", "--output-format", "colmap-binary")
    for name in ["cameras.bin", "rigs.bin", "frames.bin", "images.bin"]:
        assert (tmp_path / "out" / name).read_bytes() == (binary / name).read_bytes()


def test_a_model_is_refined_in_place(helmert, tmp_path):
    folder = rig_model(tmp_path / "model", "write_binary")
    start = shutil.copytree(folder, tmp_path / "start")
    flags = ["--output-format", "colmap-text"]
    assert "was removed" in helmert("solve", folder, "-o", folder, *flags).stderr
    assert chi2(pycolmap.Reconstruction(folder)) < chi2(pycolmap.Reconstruction(start)) / 10


def test_a_bal_problem_keeps_its_cost_in_colmap(helmert, tmp_path):
    bal = tmp_path / "problem.bal"
    helmert("generate", "bundle", "--cameras", "6", "--points", "80", "-o", bal)
    helmert("convert", bal, "-o", tmp_path / "model", "--output-format", "colmap")
    model = pycolmap.Reconstruction(tmp_path / "model")
    assert chi2(model) == pytest.approx(helmert.json("info", bal)["chi2"], rel=1e-10)
    for image in model.images.values():
        for keypoint in image.points2D:
            assert image.project_point(model.point3D(keypoint.point3D_id).xyz) is not None
            assert 0 <= keypoint.xy[0] <= image.camera.width
            assert 0 <= keypoint.xy[1] <= image.camera.height
