"""From a CSV file or a DataFrame to a network's inputs. docs/tables.md describes the rules.

`sheet` finds a file's rows, and `table` holds their cells, which `numerals` and `dates` parse. `judging`
decides what each column holds, and `splits` which rows train. `columns` and `ranking` are what is fitted on
those rows, and is applied to raw values alone. `loading` does all that in order.
"""
