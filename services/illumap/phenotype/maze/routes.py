"""/v1/maze. Episodes take too little time to be worth a job. Numba is slow to import, so it waits for the first."""

from apiflask import APIBlueprint

from illumap.contracts.maze import Episodes, EpisodesRequest, World

blueprint = APIBlueprint("maze", __name__, tag="Maze")


@blueprint.get("/maze")
@blueprint.output(World)
def world() -> World:
    """The ring maze's walls"""
    return World()


@blueprint.post("/maze/episodes")
@blueprint.input(EpisodesRequest, arg_name="body")
@blueprint.output(Episodes)
def drive(body: EpisodesRequest) -> Episodes:
    """Drive controllers through the maze"""
    from illumap.phenotype.maze.episodes import episodes_of

    return Episodes(episodes=episodes_of(body))
