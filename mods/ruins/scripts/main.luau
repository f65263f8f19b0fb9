--!strict
-- Fallen keeps. Each has a relic in its crypt, and a brazier that burns until the relic is mined.

local spacing: number = mod.setting("spacing", 6, "The side, in columns, of the squares that hold at most one keep each")
assert(spacing % 1 == 0 and spacing >= 3 and spacing <= 64, "`spacing` in the world's settings/ruins.toml must be a whole number from 3 to 64")

local SQUARE = 32 * spacing
local TOWER = mod.structure("tower").x // 2
local SHRINE = mod.structure("shrine").x // 2
local SHORE = 93
local STEEPEST = 9
local CRYPT_DEPTH = 9
local WALL_HEIGHT = 7
local TREE_HEIGHT = 16
local SEARCHED_SQUARES = 8

-- `reach` is from the middle to a wall, and `y` the floor.
type Keep = { x: number, y: number, z: number, reach: number, gate: number, name: string }

local function name_from(random: Random): string
    local starts = { "Ash", "Black", "Crow", "Dun", "Fal", "Grim", "Hart", "Mor", "Thorn", "Wolf" }
    local ends = { "barrow", "fell", "garth", "hold", "mere", "moot", "watch", "wick" }
    return starts[random:between(1, #starts)] .. ends[random:between(1, #ends)]
end

-- The keep of the square that starts at `west` and `north`, if the land there bears one.
-- It follows from the terrain alone, so every column of the square finds the same floor.
local function plan(land: Canvas, random: Random, west: number, north: number): Keep?
    local reach = random:between(15, 22)
    local margin = reach + TOWER
    local x = west + random:between(margin, SQUARE - margin - 1)
    local z = north + random:between(margin, SQUARE - margin - 1)
    local y = land:terrain_height(x, z)
    if y < SHORE then
        return nil
    end
    for dx = -reach, reach, 2 * reach do
        for dz = -reach, reach, 2 * reach do
            local corner = land:terrain_height(x + dx, z + dz)
            if corner < SHORE - 2 or math.abs(corner - y) > STEEPEST then
                return nil
            end
        end
    end
    return { x = x, y = y, z = z, reach = reach, gate = random:between(0, 3), name = name_from(random) }
end

local function is_gate(keep: Keep, dx: number, dz: number): boolean
    local along = if keep.gate % 2 == 0 then dx else dz
    local across = if keep.gate % 2 == 0 then dz else dx
    return math.abs(along) <= 2 and (across > 0) == (keep.gate < 2)
end

-- Levels one block of the yard, and builds the wall if it stands there.
local function build_yard(column: Column, keep: Keep, x: number, z: number)
    local dx, dz = x - keep.x, z - keep.z
    local ground = column:ground(x, z) or keep.y
    local wear = column:noise(x / 7, z / 7)
    local is_wall = math.max(math.abs(dx), math.abs(dz)) >= keep.reach - 1
    if ground < keep.y then
        column:fill_box(x, math.max(ground, keep.y - 2 * STEEPEST), z, x, keep.y, z, if is_wall then "mossy-brick" else "soil")
    end
    column:fill_box(x, keep.y + 1, z, x, math.max(ground, keep.y) + TREE_HEIGHT, z, "air")

    local is_path = math.abs(dx) <= 2 or math.abs(dz) <= 2
    column:set(x, keep.y, z, if is_wall or wear > (if is_path then -0.6 else 0.2) then "flagstone" else "grass")
    local height = math.min(WALL_HEIGHT, math.floor(WALL_HEIGHT * (0.7 + 1.3 * column:noise(x / 11, z / 11, 5))))
    if is_wall and height > 0 and not is_gate(keep, dx, dz) then
        local battlement = if height == WALL_HEIGHT then (x + z) % 2 else 0
        column:fill_box(x, keep.y + 1, z, x, keep.y + height + battlement, z, if wear < -0.3 then "mossy-brick" else "brick")
    end
end

local function build_keep(column: Column, keep: Keep)
    local x, y, z, reach = keep.x, keep.y, keep.z, keep.reach
    for yard_x = math.max(x - reach, column.x), math.min(x + reach, column.x + 31) do
        for yard_z = math.max(z - reach, column.z), math.min(z + reach, column.z + 31) do
            build_yard(column, keep, yard_x, yard_z)
        end
    end
    -- Clockwise from the north-west, so that each turn keeps the doors to the yard.
    for turns, corner in { { -1, -1 }, { 1, -1 }, { 1, 1 }, { -1, 1 } } do
        column:build(x + corner[1] * reach - TOWER, y, z + corner[2] * reach - TOWER, "tower", turns - 1)
    end
    column:build(x - SHRINE, y, z - SHRINE, "shrine")
    column:set(x, y + 1, z, "brazier")

    local crypt = y - CRYPT_DEPTH
    column:fill_box(x - 6, crypt - 1, z - 6, x + 6, crypt + 4, z + 6, "mossy-brick")
    column:fill_box(x - 5, crypt, z - 5, x + 5, crypt + 3, z + 5, "air")
    column:set(x, crypt, z, "relic")
end

mod.pass("keeps", function(column: Column)
    local west, north = column.x - column.x % SQUARE, column.z - column.z % SQUARE
    local keep = plan(column, column:random_at(west, north), west, north)
    -- From the middle of this column.
    if keep and math.max(math.abs(keep.x - column.x - 16), math.abs(keep.z - column.z - 16)) <= keep.reach + TOWER + 16 then
        build_keep(column, keep)
    end
end)

local function key_of(x: number, z: number): string
    return `relic {x} {z}`
end

mod.on_mined(function(world: World, mined: Mined)
    for _, gone in mined.blocks do
        if gone.block == "ruins:relic" then
            world:set_state(key_of(gone.x, gone.z), true)
            local brazier = gone.y + CRYPT_DEPTH + 1
            if world:get(gone.x, brazier, gone.z) == "ruins:brazier" then
                world:set(gone.x, brazier, gone.z, "cold-brazier")
            end
            print(`Relic {#world:state_keys()} is yours, and the fire above it goes out.`)
        end
    end
end)

mod.command("ruins", "find the nearest keep that has its relic, from X Z or the origin", function(world: World, words: { string }): string?
    local x, z = tonumber(words[1] or "0"), tonumber(words[2] or "0")
    if not x or not z or #words == 1 or #words > 2 then
        error("it takes two numbers, X Z, or nothing")
    end
    local nearest: Keep? = nil
    local least = math.huge
    local range = SEARCHED_SQUARES * SQUARE
    for west = x - x % SQUARE - range, x + range, SQUARE do
        for north = z - z % SQUARE - range, z + range, SQUARE do
            local keep = plan(world, world:random_at(west, north, "keeps"), west, north)
            if keep and not world:state(key_of(keep.x, keep.z)) then
                local distance = math.sqrt((keep.x - x) ^ 2 + (keep.z - z) ^ 2)
                if distance < least then
                    nearest, least = keep, distance
                end
            end
        end
    end
    local taken = `Relics taken: {#world:state_keys()}.`
    if not nearest then
        return `No keep within {range} blocks has its relic. {taken}`
    end
    return `{nearest.name} is {math.round(least)} blocks away, with its relic at {nearest.x} {nearest.y - CRYPT_DEPTH} {nearest.z}. {taken}`
end)
