"""What one tenant may use. The defaults are far above what one person needs."""

from typing import Annotated

from pydantic import BaseModel, ConfigDict, Field

Count = Annotated[int, Field(ge=0, le=2**62)]


class Quotas(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid")

    max_running_jobs: Count = Field(64, ge=1, description="In each lane; further jobs wait.")
    max_queued_jobs: Count = Field(2000, description="Jobs that have not ended; further calls get 429.")
    max_queued_bytes: Count = Field(2**28, description="Of the arguments of jobs that have not ended.")
    max_active_runs: Count = Field(5000, description="Of agents; further messages get 429.")
    max_gpus: Count = 64
    max_stored_bytes: Count = Field(2**40, description="All that is stored, from files to models.")
    requests_per_second: float = Field(10_000, gt=0, allow_inf_nan=False, description="On each replica.")
