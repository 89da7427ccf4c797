import ij.CompositeImage;
import ij.IJ;
import ij.ImagePlus;
import ij.gui.Line;
import ij.gui.OvalRoi;
import ij.gui.Overlay;
import ij.gui.PointRoi;
import ij.gui.Roi;
import ij.gui.ShapeRoi;
import ij.gui.TextRoi;
import ij.measure.Calibration;
import ij.process.ImageProcessor;
import ij.process.LUT;
import java.awt.Color;

/** Saves images with all that a user may add to them, into the given folder. */
public class Save {
    public static void main(String[] arguments) {
        String folder = arguments[0] + "/";

        ImagePlus plane = image("8-bit", 1, 1, 1, "\u00B5m");
        plane.setOverlay(new Overlay(new OvalRoi(5, 5, 9, 9)));
        plane.setProp("Slice_Label", "\u03B1-tubulin");
        plane.setLut(LUT.createLutFromColor(Color.magenta));
        IJ.saveAsTiff(plane, folder + "plane");

        ImagePlus shapes = image("32-bit", 1, 1, 1, "\u00C5");
        shapes.setRoi(new ShapeRoi(new Roi(1, 1, 8, 8)).or(new ShapeRoi(new OvalRoi(20, 9, 7, 7))));
        Roi line = new Line(1.5, 2.5, 30, 20);
        line.setName("Zellk\u00F6rper \u7D30\u80DE");
        line.setStrokeColor(Color.cyan);
        Overlay overlay = new Overlay(line);
        overlay.add(new PointRoi(new int[] {3, 9}, new int[] {4, 8}, 2));
        overlay.add(new TextRoi(2, 2, "10 \u00B5m"));
        shapes.setOverlay(overlay);
        IJ.saveAsTiff(shapes, folder + "shapes");

        ImagePlus stack = image("16-bit", 1, 4, 1, "1/\u00C5 \"q\" \\ \uD835\uDF07");
        stack.getCalibration().setFunction(
            Calibration.STRAIGHT_LINE, new double[] {0, 1}, "\u00B5M Ca\u00B2\u207A");
        stack.getStack().setSliceLabel("only \u2116 3\nand a second line", 3);
        IJ.saveAsTiff(stack, folder + "stack");

        for (int mode : new int[] {IJ.COMPOSITE, IJ.COLOR}) {
            CompositeImage channels = new CompositeImage(image("16-bit", 2, 3, 2, "\u03BCm"), mode);
            channels.getCalibration().setYUnit("\u00C5");
            channels.getCalibration().setZUnit("\u00B0");
            channels.setChannelLut(LUT.createLutFromColor(Color.orange), 2);
            for (int channel = 2; channel > 0; channel--) {
                channels.setC(channel);
                channels.setDisplayRange(10 * channel, 300 * channel);
            }
            for (int number = 1; number <= 12; number++)
                channels.getStack().setSliceLabel("\u03B2 " + number, number);
            Roi placed = new Roi(4, 4, 5, 5);
            placed.setPosition(2, 3, 1);
            channels.setOverlay(new Overlay(placed));
            channels.setRoi(2, 3, 20, 30);
            IJ.saveAsTiff(channels, folder + (mode == IJ.COLOR ? "colour" : "composite"));
        }

        IJ.saveAsTiff(image("RGB", 1, 2, 1, "\u00B5m"), folder + "rgb");
        System.exit(0);
    }

    /** Each plane is flat, at a level of its own. */
    static ImagePlus image(String type, int channels, int slices, int frames, String unit) {
        ImagePlus image = IJ.createImage("", type + " black", 50, 40, channels * slices * frames);
        image.setDimensions(channels, slices, frames);
        image.setOpenAsHyperStack(channels > 1);
        for (int number = 1; number <= image.getStackSize(); number++) {
            ImageProcessor pixels = image.getStack().getProcessor(number);
            pixels.set(100 + 7 * number);
        }
        if (!type.equals("RGB")) image.setDisplayRange(20, 200);
        Calibration known = image.getCalibration();
        known.pixelWidth = 0.25;
        known.pixelHeight = 0.5;
        if (slices > 1) known.pixelDepth = 2;
        if (frames > 1) known.frameInterval = 40;
        if (frames > 1) known.setTimeUnit("\u00B5s");
        known.setUnit(unit);
        image.setProperty("Info", "Temperatur = 37 \u00B0C\nObjektiv = 63\u00D7");
        image.setProp("stain", "\u03B1SMA");
        image.setRoi(2, 3, 20, 30);
        return image;
    }
}
