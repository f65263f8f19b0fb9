--!strict
-- Puts a lamp on a post in each column. mods/luau/world.d.luau lists all that a script can call.

local lamp = mod.add_block({ name = "lamp", color = 0xffd878, glow = 12 })
local height: number = mod.setting("height", 4, "How tall a post is")

mod.pass("lamps", function(column: Column, random: Random)
    local x, z = column.x + random:between(0, 31), column.z + random:between(0, 31)
    local ground = column:ground(x, z)
    if ground then
        column:fill_box(x, ground + 1, z, x, ground + height, z, "log")
        column:set(x, ground + height + 1, z, lamp)
    end
end)

mod.command("lamps", "count the lamps", function(world: World): string?
    return `{world:count(lamp)} lamps`
end)
