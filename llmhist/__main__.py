from llmhist.cli.app import main

main()
