import atexit
import gc
import os
import sys
from contextlib import suppress


def main() -> None:
    # Loading is most of a short command's time, and so the likeliest moment for Ctrl-C.
    try:
        # What is imported lives until the end, so collecting it, as it loads or at exit, is time lost.
        gc.disable()
        from llmhist.cli import app

        gc.freeze()
        # More is imported later, and a search makes many short-lived objects but no cycles.
        gc.set_threshold(20_000)
        gc.enable()
        app.main()
    except KeyboardInterrupt:
        sys.exit(130)
    except SystemExit as end:
        # Unloading the modules is a twentieth of a short search. It holds no file open for writing.
        if sys.argv[1:2] == ["find"] and end.code in (0, 1):
            atexit._run_exitfuncs()
            for stream in (sys.stdout, sys.stderr):
                with suppress(OSError):
                    stream.flush()
            os._exit(end.code == 1)
        raise


if __name__ == "__main__":
    main()
