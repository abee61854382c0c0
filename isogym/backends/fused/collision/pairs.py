"""The pass that lists the contacts between bodies."""

import warp as wp

from isogym.assets.materials import combine_materials
from isogym.backends.fused.collision.contact_list import ContactList, complete, restart
from isogym.backends.fused.collision.convex import KEYS_A_PAIR, collide_solids
from isogym.backends.fused.collision.solids import Solids


@wp.func(inline=True)
def collide_pairs(env: int, solids: Solids, pairs: wp.array[int], ends: wp.array[int], contacts: ContactList) -> None:
    """`pairs` has two shapes for each, in groups that stop at `ends`. Points are in the env's frame."""
    restart(env, contacts)
    for group in range(ends.shape[0] - 1):
        for pair in range(ends[group], ends[group + 1]):
            a = pairs[2 * pair]
            b = pairs[2 * pair + 1]
            reach = solids.size[a][2] * solids.scale[env, a] + solids.size[b][2] * solids.scale[env, b]
            if wp.length_sq(solids.pose[env, a].p - solids.pose[env, b].p) < reach * reach:
                first = contacts.count[env]
                collide_solids(env, contacts, solids, a, b, pair * KEYS_A_PAIR)
                material = wp.max(solids.material[env, a], solids.material[env, b])
                complete(env, contacts, first, contacts.count[env], wp.vec2i(solids.body[a], solids.body[b]), material)
        contacts.group_end[env, group] = contacts.count[env]


@wp.func(inline=True)
def combine_pairs(
    env: int, solids: Solids, pairs: wp.array[int], modes: wp.array[wp.vec2i], contacts: ContactList
) -> None:
    """Give the listed contacts the materials that their pairs' combine modes make."""
    for index in range(contacts.count[env]):
        pair = contacts.key[env, index] // KEYS_A_PAIR
        first, second = solids.material[env, pairs[2 * pair]], solids.material[env, pairs[2 * pair + 1]]
        contacts.material[env, index] = combine_materials(modes[pair], first, second)
