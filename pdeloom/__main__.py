from pdeloom.cli import main

# The guard matters: the workers of a sweep import this module again.
if __name__ == "__main__":
    main(prog_name="pdeloom")
