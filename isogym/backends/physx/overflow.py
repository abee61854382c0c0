"""PhysX reports an overflow only as a line in its log. This needs no engine."""

import logging
from collections import Counter

_SETTING_OF_PHRASE = {  # the first that a line has
    "maxdeformable": "gpu_max_soft_body_contacts",
    "contact buffer overflow": "gpu_max_rigid_contact_count",
    "force buffer overflow": "gpu_max_rigid_contact_count",
    "patch buffer overflow": "gpu_max_rigid_patch_count",
    "foundlostpairscapacity": "gpu_found_lost_pairs_capacity",
    "foundlostaggregatepairscapacity": "gpu_found_lost_aggregate_pairs_capacity",
    "totalaggregatepairscapacity": "gpu_total_aggregate_pairs_capacity",
    "collisionstacksize": "gpu_collision_stack_size",
    "overflowing initial allocation": "gpu_temp_buffer_capacity",
}


class OverflowLog(logging.Handler):
    def __init__(self) -> None:
        super().__init__(logging.WARNING)
        self.counts: Counter[str] = Counter()
        """By the setting to raise."""

    def emit(self, record: logging.LogRecord) -> None:
        line = record.getMessage().lower()
        self.counts.update([setting for phrase, setting in _SETTING_OF_PHRASE.items() if phrase in line][:1])
