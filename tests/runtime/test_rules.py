import pickle

import pytest
from hypothesis import given
from hypothesis import strategies as st

from graph_kernels.errors import CodedError
from runtime.config import load_settings
from runtime.jobs.states import MAX_ATTEMPTS, UNFINISHED, Status, Trigger, next_status
from runtime.sessions.manifest import Changes, Manifest, Version


@given(st.lists(st.sampled_from(Trigger), max_size=30))
def test_a_job_ends_once_within_its_attempts_and_never_succeeds_after_a_cancel(triggers):
    status, attempts, is_cancelled = Status.QUEUED, 0, False
    for trigger in triggers:
        following = next_status(status, trigger, attempts)
        assert following is None or status in UNFINISHED
        is_cancelled |= trigger is Trigger.CANCEL and status in UNFINISHED
        attempts += following is Status.RUNNING
        status = following or status
        assert attempts <= MAX_ATTEMPTS
        assert is_cancelled == (status in (Status.CANCELLING, Status.CANCELLED))
    # Whatever happened, recovery leaves it neither running nor cancelling.
    recovered = next_status(status, Trigger.INTERRUPT, attempts) or status
    assert recovered not in (Status.RUNNING, Status.CANCELLING)


operations = st.tuples(
    st.sampled_from(["new", "new", "activate", "discard", "none"]),
    st.integers(0, 9),
    st.sets(st.integers(1, 9), max_size=2),
)


@given(st.lists(operations, max_size=25), st.integers(1, 4))
def test_versions_rise_and_the_limit_holds_without_removing_one_in_use(steps, limit):
    manifest, made = Manifest(), []
    for kind, pick, in_use in steps:
        kept = sorted(manifest.versions)
        changes = Changes()
        if kind == "new":
            changes.new_version = Version(
                manifest.next_version, "s", manifest.active, "test", 0, 0, "unknown", 0
            )
            made.append(manifest.next_version)
        elif kept and kind != "none":
            setattr(changes, kind, kept[pick % len(kept)])
        if changes.discard in (manifest.active or -1, *in_use):
            with pytest.raises(CodedError) as refusal:
                manifest.after(changes, limit, in_use)
            assert refusal.value.code == "VERSION_IN_USE"
            continue
        after = manifest.after(changes, limit, in_use)
        assert after.active is None or after.active in after.versions
        assert in_use & set(kept) <= after.versions.keys()
        assert len(after.versions.keys() - in_use - {after.active}) < limit
        candidates = {*kept, *made[-1:] * (kind == "new")} - {changes.discard}
        assert len(after.versions) >= min(limit, len(candidates))
        pruned = candidates - after.versions.keys()
        assert all(
            number > max(pruned, default=0) for number in after.versions.keys() - in_use - {after.active}
        )
        assert (after.head > manifest.head) == (after.active != manifest.active)
        manifest = after
    assert made == list(range(1, len(made) + 1))


def test_an_error_survives_pickling():
    error = pickle.loads(pickle.dumps(CodedError("SOME_CODE", "Why.")))
    assert (error.code, str(error)) == ("SOME_CODE", "Why.")


def test_flags_beat_variables_which_beat_the_file(tmp_path, monkeypatch):
    config = tmp_path / "graphray.toml"
    config.write_text(
        'port = 1\nreplicas = 2\nhost = "h"\n[quotas]\nmax_gpus = 1\nmax_queued_jobs = 2', "utf-8-sig"
    )
    variables = {
        "PORT": "2",
        "REPLICAS": "3",
        "QUOTAS__MAX_GPUS": "5",
        "ALLOWED_HOSTS": "a, b",
        "CONFIG": config,
    }
    for name, value in variables.items():
        monkeypatch.setenv(f"GRAPHRAY_{name}", str(value))
    settings = load_settings(port=3, host=None)
    assert (settings.port, settings.replicas, settings.host, settings.allowed_hosts) == (
        3,
        3,
        "h",
        ["a", "b"],
    )
    assert (settings.quotas.max_gpus, settings.quotas.max_queued_jobs) == (5, 2)


@pytest.mark.parametrize(
    ("text", "named"), [("prot = 1", "prot"), ("port = 0", "port"), ("port =", "line 1")]
)
def test_a_bad_setting_is_named(tmp_path, text, named):
    (config := tmp_path / "graphray.toml").write_text(text + "\n")
    with pytest.raises(CodedError, match=named):
        load_settings(config=config)
