import ij.CompositeImage;
import ij.IJ;
import ij.ImagePlus;
import ij.gui.Roi;
import ij.measure.Calibration;
import ij.process.LUT;
import java.awt.image.BufferedImage;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Scanner;

/** For each path on standard input, prints a line of JSON on what ImageJ measures and shows. */
public class Measure {
    public static void main(String[] arguments) {
        Scanner paths = new Scanner(System.in, "UTF-8");
        while (paths.hasNextLine()) {
            String found = "null";
            try {
                ImagePlus image = IJ.openImage(paths.nextLine());
                if (image != null) found = describe(image);
            } catch (RuntimeException error) {
                error.printStackTrace();
            }
            System.out.println("MEASURED " + found);
        }
        System.exit(0);
    }

    static String describe(ImagePlus image) {
        Calibration known = image.getCalibration();
        int width = image.getWidth(), height = image.getHeight();
        List<String> facts = new ArrayList<>();
        facts.add("\"shape\": " + List.of(
            image.getNFrames(), image.getNSlices(), image.getNChannels(), height, width));
        facts.add("\"sizes\": " + List.of(
            known.frameInterval, known.pixelDepth, known.pixelHeight, known.pixelWidth));
        facts.add("\"place\": " + List.of(known.getZ(1), known.getY(3, height), known.getX(3)));
        facts.add("\"units\": " + List.of(
            quoted(known.getTimeUnit()), quoted(known.getZUnit()), quoted(known.getUnit()),
            quoted(known.getValueUnit()), quoted(known.getYUnit())));
        facts.add("\"colour\": " + middleColour(image));
        facts.add("\"range\": " + displayRange(image));
        facts.add("\"info\": " + quoted(image.getInfoProperty()));
        facts.add("\"properties\": " + quoted(Arrays.toString(image.getPropertiesAsArray())));
        facts.add("\"selection\": " + drawing(image.getRoi()));
        List<String> overlay = new ArrayList<>();
        if (image.getOverlay() != null) for (Roi one : image.getOverlay()) overlay.add(drawing(one));
        facts.add("\"overlay\": " + overlay);
        if (image.isComposite()) facts.add(channels((CompositeImage) image));
        List<Double> means = new ArrayList<>();
        List<String> labels = new ArrayList<>();
        for (int plane = 1; plane <= image.getStackSize(); plane++) {
            ImagePlus one = new ImagePlus("", image.getStack().getProcessor(plane));
            one.setCalibration(known);
            means.add(one.getStatistics().mean);
            labels.add(quoted(image.getStack().getSliceLabel(plane)));
        }
        facts.add("\"means\": " + means);
        facts.add("\"labels\": " + labels);
        return "{" + String.join(", ", facts) + "}";
    }

    static String drawing(Roi shape) {
        if (shape == null) return "null";
        return quoted(List.of(
            shape.getTypeAsString(), shape.getBounds(), "" + shape.getName(),
            "" + shape.getStrokeColor(), shape.getPosition(), shape.getCPosition(),
            shape.getZPosition(), shape.getTPosition(), shape.getLength()).toString());
    }

    /** Whether they are shown together, and each one's brightest colour and display range. */
    static String channels(CompositeImage image) {
        List<String> colours = new ArrayList<>();
        List<List<Double>> ranges = new ArrayList<>();
        for (LUT table : image.getLuts()) {
            colours.add(quoted(String.format("%06X", table.getRGB(255) & 0xFFFFFF)));
            ranges.add(List.of(table.min, table.max));
        }
        return "\"composite\": " + (image.getMode() == IJ.COMPOSITE)
            + ", \"colours\": " + colours + ", \"ranges\": " + ranges;
    }

    /** The first channel's, in calibrated values. */
    static List<Double> displayRange(ImagePlus image) {
        Calibration known = image.getCalibration();
        double low = known.getCValue(image.getDisplayRangeMin());
        double high = known.getCValue(image.getDisplayRangeMax());
        return List.of(Math.min(low, high), Math.max(low, high));
    }

    /** As on the screen. */
    static List<Integer> middleColour(ImagePlus image) {
        if (image.isComposite()) ((CompositeImage) image).updateImage();
        BufferedImage shown = new BufferedImage(1, 1, BufferedImage.TYPE_INT_RGB);
        shown.getGraphics().drawImage(
            image.getImage(), -image.getWidth() / 2, -image.getHeight() / 2, null);
        int colour = shown.getRGB(0, 0);
        return List.of(colour >> 16 & 255, colour >> 8 & 255, colour & 255);
    }

    static String quoted(String text) {
        if (text == null) return "null";
        StringBuilder escaped = new StringBuilder();
        for (char letter : text.toCharArray()) escaped.append(String.format("\\u%04x", (int) letter));
        return "\"" + escaped + "\"";
    }
}
