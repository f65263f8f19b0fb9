-- What a script is given. Point a Luau type checker or language server at this file.
-- Positions are the world's. A block is its name: "granite", "brick" or "ruins:brick".

export type Pos = { x: number, y: number, z: number }
export type Sphere = { x: number, y: number, z: number, radius: number }
export type Edit = { x: number, y: number, z: number, radius: number, tool: "mine" | "place" }
export type MinedBlock = { x: number, y: number, z: number, block: string }
export type Mined = { x: number, y: number, z: number, radius: number, blocks: { MinedBlock } }
export type Stored = boolean | number | string
export type BlockSpec = { name: string, color: number, solid: boolean?, glow: number?, aliases: { string }? }

declare extern type Random with
    function between(self, low: number, high: number): number
    function float(self): number
    function one_in(self, odds: number): boolean
end

-- What a column and the world have in common.
declare extern type Canvas with
    function terrain_height(self, x: number, z: number): number
    function noise(self, x: number, y: number, z: number?): number
    function set(self, x: number, y: number, z: number, block: string): ()
    function fill_box(self, x: number, y: number, z: number, to_x: number, to_y: number, to_z: number, block: string): ()
    function fill_sphere(self, x: number, y: number, z: number, radius: number, block: string): ()
    function build(self, x: number, y: number, z: number, structure: string, turns: number?): ()
end

declare extern type Column extends Canvas with
    x: number
    z: number
    function get(self, x: number, y: number, z: number): string?
    function is_solid(self, x: number, y: number, z: number): boolean
    function ground(self, x: number, z: number): number?
    function random_at(self, x: number, z: number): Random
end

declare extern type World extends Canvas with
    seed: string
    function get(self, x: number, y: number, z: number): string
    function count(self, block: string): number
    function nearest(self, x: number, y: number, z: number, block: string): Pos?
    function mine(self, x: number, y: number, z: number, radius: number): number
    function place(self, x: number, y: number, z: number, radius: number): number
    function random_at(self, x: number, z: number, pass: string): Random
    function state(self, key: string): Stored?
    function state_keys(self): { string }
    function set_state(self, key: string, value: Stored?): ()
end

declare mod: {
    add_block: (spec: BlockSpec) -> string,
    structure: (name: string) -> Pos,
    setting: <T>(name: string, default: T, summary: string) -> T,
    has_mod: (name: string) -> boolean,
    pass: (name: string, run: (Column, Random) -> ()) -> (),
    command: (name: string, summary: string, run: (World, { string }) -> string?) -> (),
    before_edit: (ask: (World, Edit) -> string?) -> (),
    on_mined: (handle: (World, Mined) -> ()) -> (),
    on_placed: (handle: (World, Sphere) -> ()) -> (),
    on_generated: (handle: (World, Pos) -> ()) -> (),
    on_saved: (handle: (World) -> ()) -> (),
}
