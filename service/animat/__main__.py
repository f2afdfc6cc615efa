from animat.cli.main import main

main()
