"""Sets up the platform's side of a MinIO server: its buckets, and their notifications."""

from minio.notificationconfig import PrefixFilterRule, QueueConfig

from copyhound_workers.service import Service

TARGET = "arn:minio:sqs::COPYHOUND:redis"
"""MinIO's name for what its MINIO_NOTIFY_REDIS_*_COPYHOUND variables describe."""


def prepare_buckets(service: Service) -> None:
    """Make the buckets that the workers may read, and subscribe to what is watched. Other rules stay."""
    client = service.objects.client
    for bucket in service.settings.buckets:
        service.objects.make_bucket(bucket)
        prefixes = {prefix for name, prefix in service.settings.watched if name == bucket}
        if not prefixes:
            continue
        rules = client.get_bucket_notification(bucket_name=bucket)
        rules.queue_config_list[:] = [rule for rule in rules.queue_config_list if rule.queue != TARGET] + [
            QueueConfig(
                queue=TARGET,
                events=["s3:ObjectCreated:*"],
                prefix_filter_rule=PrefixFilterRule(prefix) if prefix else None,
            )
            for prefix in sorted(prefixes)
        ]
        client.set_bucket_notification(bucket_name=bucket, config=rules)
