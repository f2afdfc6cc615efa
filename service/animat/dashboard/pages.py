"""The inspector's pages. Names travel in the query, where any text can."""

from collections.abc import Sequence
from typing import Annotated, Any, NamedTuple
from urllib.parse import urlencode

import jinja2
from fastapi import APIRouter, Depends, Query, Request, Response
from fastapi.responses import HTMLResponse

from animat.dashboard import figures, what_if
from animat.errors import Invalid, NotFound, check_name, some
from animat.learning.concepts import CONCEPT
from animat.storage.catalogue import RULE_ORDERS, Catalogue, Row

PAGE_ROWS = 25

router = APIRouter()
_templates = jinja2.Environment(
    loader=jinja2.PackageLoader(__package__), autoescape=True, undefined=jinja2.StrictUndefined
)

PageNumber = Annotated[int, Query(ge=0, le=10**9)]
Search = Annotated[str, Query(max_length=200, pattern=r"^[^\x00]*$")]


def _shown(value: object) -> object:
    if isinstance(value, float):
        return f"{value:,.0f}" if abs(value) >= 100 else f"{value:.3f}"
    return "" if value is None else f"{value:,}" if type(value) is int else value


_templates.filters["shown"] = _shown


def render(request: Request, template: str, status: int = 200, **context: Any) -> Response:
    def link(path: str = "", **changes: object) -> str:
        """To this page with some parameters changed or, given a path, to another of the same animat."""
        kept = {
            key: value
            for key, value in request.query_params.items()
            if not path or key in ("population", "name")
        }
        return f"{path}?{urlencode(kept | changes)}"

    return HTMLResponse(
        _templates.get_template(template).render(
            link=link, query=request.query_params, path=request.url.path, **context
        ),
        status,
    )


def _catalogue(request: Request, population: Search = "") -> Catalogue:
    grant, reader = request.state.grant, request.app.state.reader
    allowed = [
        name
        for name in Catalogue(reader, "").populations()
        if not grant.populations or name in grant.populations
    ]
    request.state.populations = allowed
    request.state.population = population or (
        "default" if "default" in allowed else min(allowed or grant.populations or ["default"])
    )
    grant.check(request.state.population)
    return Catalogue(reader, request.state.population)


Rows = Annotated[Catalogue, Depends(_catalogue)]


def _animat(catalogue: Rows, name: str) -> Row:
    check_name("name", name)
    if (animat := catalogue.animat(name)) is None:
        raise NotFound(f"there is no animat {some([name])} in this population")
    return animat


Animat = Annotated[Row, Depends(_animat)]


class Page(NamedTuple):
    rows: Sequence[Any]
    number: int
    has_more: bool
    parameter: str

    @staticmethod
    def of(fetch: Any, number: int, parameter: str = "page") -> "Page":
        """`fetch` takes a limit and an offset."""
        rows = fetch(PAGE_ROWS + 1, PAGE_ROWS * number)
        return Page(rows[:PAGE_ROWS], number, len(rows) > PAGE_ROWS, parameter)


@router.get("/")
def animats(request: Request, catalogue: Rows, search: Search = "", page: PageNumber = 0) -> Response:
    listed = Page.of(lambda *window: catalogue.animats(search, *window), page)
    return render(
        request,
        "animats.html",
        animats=listed,
        population=request.state.population,
        populations=request.state.populations,
    )


@router.get("/animat")
def overview(request: Request, catalogue: Rows, animat: Animat, page: PageNumber = 0) -> Response:
    name = animat["animat"]
    sensors = Page.of(lambda *window: catalogue.view("sensor_importance", name, *window), page)
    return render(
        request,
        "overview.html",
        animat=animat,
        sensors=sensors,
        settings=catalogue.view("learner_settings", name),
    )


@router.get("/live")
def live(request: Request, catalogue: Rows, animat: Animat) -> dict[str, Any]:
    name = animat["animat"]
    progress, episodes = catalogue.view("learning_progress", name), catalogue.view("episodes", name)

    def once(rows: list[Row]) -> list[Row]:
        return [row for row in rows if row["need"] == rows[0]["need"]]

    curves = {
        "Reward per tick": figures.curve(progress, "reward"),
        "Needs, with 1 as best": figures.curve(progress, "level"),
        "Concepts": figures.curve(once(progress), "concepts"),
        "Return of an episode": figures.curve(episodes, "total_reward"),
        "Length of an episode": figures.curve(once(episodes), "length"),
        "Mean return in evaluation": figures.curve(catalogue.view("evaluation_scores", name), "mean_return"),
    }
    return {
        "tick": _shown(animat["tick"]),
        "concepts": _shown(animat["concepts"]),
        "needs": list(
            what_if.latest_levels(what_if.load(request.app.state.reader, animat["population"], name)).items()
        ),
        "curves": [(title, figure) for title, figure in curves.items() if figure],
    }


@router.get("/rules")
def rules(
    request: Request,
    catalogue: Rows,
    animat: Animat,
    search: Search = "",
    order: str = "visits",
    page: PageNumber = 0,
) -> Response:
    if order.removeprefix("-") not in RULE_ORDERS:
        raise Invalid(f"order: expected one of {some(RULE_ORDERS)}")
    listed = Page.of(lambda *window: catalogue.rules(animat["animat"], search, order, *window), page)
    return render(request, "rules.html", animat=animat, rules=listed, order=order)


@router.get("/what-if")
def decision(request: Request, catalogue: Rows, animat: Animat, page: PageNumber = 0) -> Response:
    copy = what_if.load(request.app.state.reader, animat["population"], animat["animat"])
    why, concepts = what_if.decide(copy, request.query_params), copy.saved.tables.get(CONCEPT.name)
    graph, shown = None, 0
    if concepts:
        parents = list(zip(concepts["parent_id"], concepts["other_parent_id"], strict=True))
        graph, shown = figures.perception_graph(
            concepts["text"].tolist(), parents, {concept.text for concept in why.concepts}
        )
    rank = {
        row["sensor"]: place
        for place, row in enumerate(catalogue.view("sensor_importance", animat["animat"]))
    }
    by_importance = sorted(
        enumerate(copy.body.sensors), key=lambda numbered: rank.get(numbered[1].name, len(rank))
    )
    sensors = Page.of(lambda limit, offset: by_importance[offset : offset + limit], page)
    # The form must keep what was set on its other pages.
    visible = {f"s{place}" for place, _ in sensors.rows} | {
        f"n{place}" for place in range(len(copy.body.needs))
    }
    kept = {key: value for key, value in request.query_params.items() if key not in visible}
    return render(
        request,
        "what_if.html",
        animat=animat,
        why=why,
        needs=copy.body.needs,
        sensors=sensors,
        kept=kept,
        graph=graph,
        shown=shown,
    )


@router.get("/places")
def places(
    request: Request,
    catalogue: Rows,
    animat: Animat,
    concepts: PageNumber = 0,
    features: PageNumber = 0,
    links: PageNumber = 0,
) -> Response:
    def page(part: str, number: int) -> Page:
        return Page.of(
            lambda *window: catalogue.view(f"explorer_{part}", animat["animat"], *window), number, part
        )

    shown = {"concepts": page("concepts", concepts), "features": page("features", features)}
    return render(request, "places.html", 200, animat=animat, links=page("links", links), **shown)
