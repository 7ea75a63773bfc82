from setuptools import find_packages, setup

# One top-level package in the wheel: these three folders are mounted inside it.
MOUNTED = {f"fairrank.{name}": name for name in ("jobs", "schemas", "conf")}

setup(
    packages=[*find_packages(include=["fairrank", "fairrank.*"]), *MOUNTED, "fairrank.jobs.cli"],
    package_dir={"fairrank": "fairrank", **MOUNTED},
    package_data={"": ["*.yaml", "*/*.yaml", "*/*.sql", "*.xml", "*.properties", "templates/*", "py.typed"]},
)
