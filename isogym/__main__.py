from isogym.cli import main

main()
