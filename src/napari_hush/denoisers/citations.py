"""The works that the methods come from, as they would stand in a list of references."""

BUADES = (
    "Buades A, Coll B, Morel JM (2005). A non-local algorithm for image denoising. IEEE Computer "
    "Society Conference on Computer Vision and Pattern Recognition (CVPR), vol. 2, 60–65. "
    "doi:10.1109/CVPR.2005.38."
)
# The copy at hand names no venue and no year.
LIU = "Liu B, Liu J. Non-local mean filtering algorithm based on deep learning."
LUCY = (
    "Lucy LB (1974). An iterative technique for the rectification of observed distributions. The "
    "Astronomical Journal 79(6), 745–754. doi:10.1086/111605."
)
RICHARDSON = (
    "Richardson WH (1972). Bayesian-based iterative method of image restoration. Journal of the "
    "Optical Society of America 62(1), 55–59. doi:10.1364/JOSA.62.000055."
)
RONNEBERGER = (
    "Ronneberger O, Fischer P, Brox T (2015). U-Net: convolutional networks for biomedical image "
    "segmentation. Medical Image Computing and Computer-Assisted Intervention (MICCAI), Lecture "
    "Notes in Computer Science 9351, 234–241. doi:10.1007/978-3-319-24574-4_28."
)
STEIN = (
    "Stein CM (1981). Estimation of the mean of a multivariate normal distribution. The Annals of "
    "Statistics 9(6), 1135–1151. doi:10.1214/aos/1176345632."
)
TOMASI = (
    "Tomasi C, Manduchi R (1998). Bilateral filtering for gray and color images. Sixth "
    "International Conference on Computer Vision (ICCV), 839–846. doi:10.1109/ICCV.1998.710815."
)
TUKEY = "Tukey JW (1977). Exploratory Data Analysis. Addison-Wesley."
ZHANG = (
    "Zhang J, Jiang T, Zheng Y, Wang J, Xie J. A new operator extracting image patch based on "
    "EPLL. Journal of Information Processing Systems. doi:10.3745/JIPS.02.0086."
)
ZORAN = (
    "Zoran D, Weiss Y (2011). From learning models of natural image patches to whole image "
    "restoration. IEEE International Conference on Computer Vision (ICCV), 479–486. "
    "doi:10.1109/ICCV.2011.6126278."
)


def together(*works: str) -> str:
    """One to a line, so that a recipe of several steps can name each work once."""
    return "\n".join(works)
