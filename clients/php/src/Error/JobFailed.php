<?php

declare(strict_types=1);

namespace Steelyard\Error;

/** The job failed or was cancelled. */
final class JobFailed extends SteelyardError
{
    /** @param array<string, mixed> $job */
    public function __construct(public readonly array $job)
    {
        parent::__construct($job['error']['detail'] ?? 'The job was cancelled.');
    }
}
