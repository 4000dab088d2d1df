"""Run the station until it is stopped."""

import argparse
import logging

from halsted.cli.arguments import add_config
from halsted.cli.signals import Stop

log = logging.getLogger(__name__)


def configure(parser: argparse.ArgumentParser) -> None:
    add_config(parser)


def run(args: argparse.Namespace) -> None:
    stop = Stop()
    from halsted.station.config import read_config
    from halsted.station.daemon import running_station

    config = read_config(args.config)
    with running_station(config, daemon=True):
        log.info("Station %s is running. Its recordings go to %s", config.name, config.data_dir)
        stop.wait()
