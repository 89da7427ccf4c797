"""One recipe on one image: the job, the image contract around it, and its result."""
