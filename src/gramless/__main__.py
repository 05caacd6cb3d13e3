from gramless.cli import main

main()
