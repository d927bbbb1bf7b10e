from poliprompt.cli import main

main()
