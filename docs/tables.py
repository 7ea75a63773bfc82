"""Prints docs/tables.md from schemas/. Run it with `make docs`."""

from fairrank.lake.tables import format_version, tables, views

print(f"""# Tables and views

Generated from `schemas/` by `make docs`. This is lake format {format_version()}.

Each table is a Delta table at `LAKE/NAME`. Ids are strings, and an undefined value is null. **Sensitive** tables hold a
person's attributes or let them be inferred, **personal** tables hold ids or real people's values, and **open**
tables hold neither, though they name groups and count them.
Tables hold unfinished runs too; views show finished runs only.

## Views

| View | What it shows |
|---|---|""")
for view in views().values():
    print(f"| `{view.name}` | {view.comment} |")
for table in tables().values():
    keys = ", ".join(f"`{name}`" for name in table.keys)
    partitions = ", ".join(f"`{name}`" for name in table.partitions)
    print(f"\n## `{table.name}`\n\n{table.comment}.\n")
    print(f"Access: {table.access}. Written by: {table.job}. Key: {keys}. Partitions: {partitions}.\n")
    print("| Column | Type | Meaning |\n|---|---|---|")
    for name, column in table.columns.items():
        if name != "run_id":
            print(f"| `{name}` | `{column.sql_type}` | {column.comment} |")
