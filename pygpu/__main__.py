from pygpu.cli import main

main(prog_name="pygpu")
