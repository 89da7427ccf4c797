"""Train CAREamics's N2V on the planes in a file, and denoise them: python FILE IN OUT STEPS

It runs in an environment of its own, without Hush.
"""

import sys
import time
from tempfile import TemporaryDirectory

import numpy as np
from careamics import CAREamist
from careamics.config import create_n2v_config

EPOCHS = 30


def main(source: str, target: str, steps: str) -> None:
    planes = np.load(source)
    # All else is at its defaults. The patch and the batch are those of its examples.
    config = create_n2v_config(
        experiment_name="peer",
        data_type="array",
        axes="SYX",
        patch_size=(64, 64),
        batch_size=16,
        num_epochs=EPOCHS,
        num_steps=int(steps) // EPOCHS,
    )
    with TemporaryDirectory() as folder:
        careamist = CAREamist(config, work_dir=folder, enable_progress_bar=False)
        start = time.perf_counter()
        careamist.train(train_data=planes)
        trained = time.perf_counter()
        results, _ = careamist.predict(planes)
    seconds = trained - start, time.perf_counter() - trained
    np.savez(target, results=np.reshape(results, planes.shape), seconds=seconds)


if __name__ == "__main__":
    main(*sys.argv[1:])
