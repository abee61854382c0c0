"""`omni.log`, on Python's logging."""

import logging

_log = logging.getLogger("isaaclab")

verbose, info, warn, error, fatal = _log.debug, _log.info, _log.warning, _log.error, _log.critical
