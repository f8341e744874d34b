"""The option that states a library's insert size."""

import click


def insert_numbers(text: str) -> tuple[float, ...]:
    return tuple(map(float, text.split(",")))


stated_insert_size = click.option(
    "-I",
    "--insert-size",
    type=insert_numbers,
    metavar="MEAN[,SD[,MAX[,MIN]]]",
    help="The library's insert size.  [default: learnt from the pairs]",
)
