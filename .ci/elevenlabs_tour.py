#!/usr/bin/env python3
"""Makes the tour of tests/suite/hosted/elevenlabs/sdk.rs with the vendor's SDK, against the given stand-in.

The SDK builds its models without checking them, so each reply is also validated here.
"""

import sys
from collections.abc import Iterator
from typing import Any, Optional, TypeVar

import httpx
import pydantic
from elevenlabs import (
    AgentDeploymentPercentageStrategy,
    AgentDeploymentRequest,
    AgentDeploymentRequestItem,
    ConflictResolution,
    ElevenLabs,
    MergePreviewResponseModel,
    UnprocessableEntityError,
)

AGENT = "agent_support"
PAGE = 100

Model = TypeVar("Model", bound=pydantic.BaseModel)


def unknown_fields(value: Any, at: str = "") -> Iterator[str]:
    if isinstance(value, pydantic.BaseModel):
        yield from (f"{at}/{name}" for name in value.model_extra or {})
        value = {name: getattr(value, name) for name in type(value).model_fields}
    if isinstance(value, list):
        value = dict(enumerate(value))
    if isinstance(value, dict):
        for key, member in value.items():
            yield from unknown_fields(member, f"{at}/{key}")


class Tour:
    def __init__(self, url: str) -> None:
        self.replies: list[httpx.Response] = []
        self.checked = 0
        http = httpx.Client(trust_env=False, timeout=60, event_hooks={"response": [self.replies.append]})
        self.agents = ElevenLabs(base_url=url, api_key="hush-api-key", httpx_client=http).conversational_ai.agents
        self.branches = self.agents.branches
        self.ids: dict[str, str] = {}

    def sound(self, parsed: Model) -> Model:
        """The last reply fits the SDK's model of it, and has no field that the model lacks."""
        validated = type(parsed).model_validate_json(self.replies[-1].content)
        unknown = list(unknown_fields(validated))
        assert not unknown, f"{self.replies[-1].url} has fields that the SDK does not know: {unknown}"
        self.checked += 1
        return parsed

    def tip(self, name: str) -> str:
        tip = self.sound(self.agents.get(AGENT, branch_id=self.ids[name])).version_id
        assert tip is not None
        return tip

    def read_everything(self) -> None:
        cursor: Optional[str] = None
        while (agents := self.sound(self.agents.list(page_size=PAGE, cursor=cursor))).has_more:
            cursor = agents.next_cursor
        self.sound(self.agents.get(AGENT))
        self.sound(self.agents.deployments.list(AGENT, page=1, page_size=PAGE))
        for page in (1, 2):
            for counted in (None, True):
                listed = self.branches.list(
                    AGENT, include_archived=True, limit=PAGE, page=page, include_commit_status=counted
                )
                self.ids.update({branch.name: branch.id for branch in self.sound(listed).results})
        for name, branch in self.ids.items():
            self.sound(self.branches.get(AGENT, branch))
            version: Optional[str] = self.tip(name)
            while version:
                self.sound(self.agents.get(AGENT, version_id=version))
                parents = self.sound(self.agents.versions.get(AGENT, version)).parents
                version = parents.in_branch_parent_id or parents.out_of_branch_parent_id

    def rebase(self, name: str, **answer: str) -> None:
        branch, main = self.ids[name], self.ids["Main"]
        preview = self.sound(self.branches.preview_rebase(AGENT, branch, source_branch_id=main))
        self.branches.rebase(
            AGENT,
            branch,
            source_branch_id=main,
            branch_tip_id=preview.source_tip_version_id,
            source_tip_id=preview.target_tip_version_id,
            **resolutions(preview, answer),
        )

    def merge(self, name: str, **answer: str) -> None:
        branch, main = self.ids[name], self.ids["Main"]
        preview = self.sound(self.branches.preview_merge(AGENT, branch, target_branch_id=main))
        self.branches.merge(
            AGENT,
            branch,
            target_branch_id=main,
            archive_source_branch=False,
            source_tip_id=preview.source_tip_version_id,
            target_tip_id=preview.target_tip_version_id,
            **resolutions(preview, answer),
        )

    def deploy(self, **shares: float) -> None:
        requests = [
            AgentDeploymentRequestItem(
                branch_id=self.ids[name],
                deployment_strategy=AgentDeploymentPercentageStrategy(type="percentage", traffic_percentage=share),
            )
            for name, share in shares.items()
        ]
        self.sound(self.agents.deployments.create(AGENT, deployment_request=AgentDeploymentRequest(requests=requests)))

    def run(self) -> None:
        self.read_everything()
        self.rebase("topic", choice="source")
        self.merge("topic")
        self.merge("old", choice="custom", custom_value="voice_x")
        self.branches.revert(
            AGENT, self.ids["Main"], version_id="agtvrsn_0000", expected_tip_version_id=self.tip("Main")
        )
        self.deploy(Main=90.0, topic=10.0)
        start = self.tip("Main")
        self.sound(self.branches.create(AGENT, parent_version_id=start, name="canary", description="A trial"))
        self.sound(self.branches.update(AGENT, self.ids["old"], is_archived=True))
        self.read_everything()
        try:
            self.branches.list(AGENT, page=0)
        except UnprocessableEntityError:
            print(f"The SDK's models accept all {self.checked} replies.")
        else:
            raise AssertionError("the stand-in took a page 0")


def resolutions(preview: MergePreviewResponseModel, answer: dict[str, str]) -> dict[str, Any]:
    """The argument that answers every conflict alike; none for a clean preview."""
    listed = [ConflictResolution(conflict_id=conflict.id, **answer) for conflict in preview.conflicts or []]
    return {"conflict_resolutions": listed} if listed else {}


if __name__ == "__main__":
    Tour(sys.argv[1]).run()
