"""The four methods on push configurations."""

import sqlalchemy as sa
from a2a.server.context import ServerCallContext
from a2a.server.request_handlers.request_handler import RequestHandler, validate_request_params
from a2a.types import a2a_pb2 as a2a

from graph_kernels.errors import CodedError, quoted
from runtime.a2a import messages, pushes
from runtime.a2a.pushes import Push
from runtime.callbacks.outbox import check_target
from runtime.ids import digest
from runtime.replies import parse
from serve_app.a2a.visit import Visit, visiting

Config = a2a.TaskPushNotificationConfig


async def checked_push(visit: Visit, config: Config) -> Push:
    fields = {
        # The same URL sent again, as by a retry, is the same configuration.
        "id": config.id or f"push_{digest(config.url)}",
        "url": config.url,
        "token": config.token,
        "scheme": config.authentication.scheme,
        "credentials": config.authentication.credentials,
        "version": "1.0" if visit.request.headers.get("a2a-version", "").startswith("1") else "0.3",
    }
    push = parse(Push, fields)
    await check_target(visit.backend.settings, push.url, push.headers())
    return push


def _shown(task_id: str, push: Push) -> Config:
    """Without its credentials."""
    authentication = a2a.AuthenticationInfo(scheme=push.scheme) if push.scheme else None
    return Config(id=push.id, task_id=task_id, url=push.url, token=push.token, authentication=authentication)


async def _configs(visit: Visit, task_id: str) -> list[Config]:
    def read(store: sa.Connection) -> list[Push]:
        return pushes.of_task(store, visit.backend.settings, messages.task_of(store, visit.at, task_id))

    return [_shown(task_id, push) for push in await visit.backend.database.read(read)]


class PushHandler(RequestHandler):
    @validate_request_params
    async def on_create_task_push_notification_config(
        self, params: Config, context: ServerCallContext
    ) -> Config:
        with visiting(context) as visit:
            database = visit.backend.database
            task = await database.peek(messages.task_of, visit.at, params.task_id)
            push, context_id = (
                await checked_push(visit, params),
                await database.peek(messages.context_of, task),
            )
            await database.write(pushes.put, visit.backend.settings, task, context_id, push)
            return _shown(task.task_id, push)

    @validate_request_params
    async def on_get_task_push_notification_config(
        self, params: a2a.GetTaskPushNotificationConfigRequest, context: ServerCallContext
    ) -> Config:
        with visiting(context) as visit:
            for config in await _configs(visit, params.task_id):
                if config.id == params.id:
                    return config
            message = f"The task has no push configuration {quoted(params.id)}."
            raise CodedError("PUSH_CONFIGURATION_NOT_FOUND", message)

    @validate_request_params
    async def on_list_task_push_notification_configs(
        self, params: a2a.ListTaskPushNotificationConfigsRequest, context: ServerCallContext
    ) -> a2a.ListTaskPushNotificationConfigsResponse:
        with visiting(context) as visit:
            return a2a.ListTaskPushNotificationConfigsResponse(configs=await _configs(visit, params.task_id))

    @validate_request_params
    async def on_delete_task_push_notification_config(
        self, params: a2a.DeleteTaskPushNotificationConfigRequest, context: ServerCallContext
    ) -> None:
        with visiting(context) as visit:
            task = await visit.backend.database.peek(messages.task_of, visit.at, params.task_id)
            if any(config.id == params.id for config in await _configs(visit, task.task_id)):
                await visit.backend.database.write(pushes.delete, task, params.id)
