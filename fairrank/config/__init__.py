"""A run's configuration: its model, and how it is read from YAML."""

from fairrank.config.files import checked, load_config
from fairrank.config.run import Config

__all__ = ["Config", "checked", "load_config"]
