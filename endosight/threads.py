"""How many cores the numerical libraries may take."""

import os


def limit_threads(count: int) -> None:
    """Call before NumPy, OpenCV and PyTorch are imported. A limit that the user has set stays."""
    for name in "OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "OPENCV_FOR_THREADS_NUM":
        os.environ.setdefault(name, str(count))
