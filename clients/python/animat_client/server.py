"""A server, and the animats in one of its populations."""

from collections.abc import Iterable
from typing import Any, Generic, NamedTuple, TypeVar

from animat_client import files
from animat_client.animats import BaseAnimat, encode_settings, random_id
from animat_client.body import Needs, Sensors, encode_body
from animat_client.channel import Link
from animat_client.errors import InvalidInput, expecting
from animat_client.explorer import explorer_body
from animat_client.plans import Call, Plan
from animat_proto import animat_pb2 as pb

Animat = TypeVar("Animat", bound=BaseAnimat[Any])


class AnimatSummary(NamedTuple):
    name: str
    learner: str
    tick: int


class BaseServer(Generic[Animat]):
    _animat_type: type[Animat]

    def __init__(self, transport: Link) -> None:
        self._transport = transport

    def _animat(
        self,
        /,
        name: str,
        *,
        sensors: Sensors | None = None,
        needs: Needs | None = None,
        actions: Iterable[str] | None = None,
        learner: str | None = None,
        seed: int | None = None,
        **settings: object,
    ) -> Plan[Animat]:
        """Creates the animat, or opens it if all that is stated agrees with what is stored.

        Without a body it only opens. Other keywords are the learner's settings, such as `discount=0.9`.
        """
        request = pb.CreateAnimatRequest(settings=encode_settings(settings))
        for field, expected, value in (
            ("name", "text", name),
            ("learner", "text", learner),
            ("seed", "0 to 2^63 - 1", seed),
        ):
            with expecting(field, expected, value):
                if value is not None:
                    setattr(request, field, value)
        if settings.get("moves") is not None:
            sensors, actions = explorer_body(sensors, actions, settings)
        if sensors is None and needs is None and actions is None:
            stored = (yield Call("GetAnimat", pb.GetAnimatRequest(name=request.name))).animat
            request.body.CopyFrom(stored.body)
            if learner is None and seed is None and not settings:
                return self._animat_type(self._transport, stored, stored.body)
        elif actions is None:
            wanted = (
                "moves: an explorer needs" if learner in ("explorer", "forager") else "actions: a body needs"
            )
            raise InvalidInput(f"{wanted} them; to open an existing animat, give only its name")
        else:
            request.body.CopyFrom(
                encode_body(() if sensors is None else sensors, () if needs is None else needs, actions)
            )
        return self._animat_type(self._transport, (yield Call("CreateAnimat", request)).animat, request.body)

    def _animats(self) -> Plan[list[AnimatSummary]]:
        """The population's animats, oldest first."""
        return [
            AnimatSummary(animat.name, animat.learner, animat.tick) for animat in (yield from self._listed())
        ]

    def _delete(self, name: str) -> Plan[None]:
        """Deletes the animat of this name, if there is one. Unlike opening it, this works if its rows are damaged."""
        for animat in (yield from self._listed()):
            if animat.name == name:
                yield Call("DeleteAnimat", pb.DeleteAnimatRequest(animat_id=animat.id))

    def _listed(self) -> Plan[list[pb.Animat]]:
        request, found = pb.ListAnimatsRequest(page_size=1000), list[pb.Animat]()
        while True:
            page = yield Call("ListAnimats", request)
            found += page.animats
            if not page.next_page_token:
                return found
            request.page_token = page.next_page_token

    def _export(self, path: files.FilePath) -> Plan[None]:
        """Writes the whole population, as it is at one instant, to one file: a saved game."""
        yield from files.download(0, path)

    def _import_animats(self, path: files.FilePath, name: str | None = None) -> Plan[list[str]]:
        """Adds an export's animats, all or none, and returns their names. `name` renames a file's one animat."""
        with expecting("name", "text", name):
            first = pb.ImportAnimatsRequest(name=name or "", request_id=random_id())
        return (yield from files.upload(first, path))

    def _restore(self, path: files.FilePath) -> Plan[list[str]]:
        """Makes the population exactly that of the export. Every animat that it has now is deleted."""
        return (yield from files.upload(pb.ImportAnimatsRequest(restore=True, request_id=random_id()), path))
