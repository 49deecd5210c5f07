import sys


def main() -> None:
    # Loading is most of a short command's time, and so the likeliest moment for Ctrl-C.
    try:
        from llmhist.cli import app

        app.main()
    except KeyboardInterrupt:
        sys.exit(130)


if __name__ == "__main__":
    main()
