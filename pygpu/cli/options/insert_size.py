"""The option that states a library's insert size."""

import click


def insert_numbers(text: str) -> tuple[float, ...]:
    try:
        return tuple(map(float, text.split(",")))
    except ValueError:
        raise ValueError(f"expected numbers such as 400 or 400,50,700,100, found {text!r}") from None


stated_insert_size = click.option(
    "-I",
    "--insert-size",
    type=insert_numbers,
    metavar="MEAN[,SD[,MAX[,MIN]]]",
    help="As for bwa mem; a negative mean if the mates face outwards.  [default: learnt from the pairs]",
)
