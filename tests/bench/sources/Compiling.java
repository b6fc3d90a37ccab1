import java.util.Arrays;
import javax.tools.ToolProvider;

/** Compiling ARGUMENT...: runs javac with them, over and over. */
public final class Compiling {
    public static void main(String[] arguments) {
        while (ToolProvider.getSystemJavaCompiler().run(null, null, null, arguments) == 0) {
            continue;
        }
        throw new IllegalArgumentException(Arrays.toString(arguments));
    }
}
