<?php

declare(strict_types=1);

namespace Steelyard\Error;

/** The service refused the request, with an RFC 9457 problem. */
class Problem extends SteelyardError
{
    /** @param list<array{pointer: string, detail: string}> $errors */
    final public function __construct(
        public readonly int $status,
        string $detail,
        public readonly array $errors = [],
    ) {
        parent::__construct($detail, $status);
    }

    /** @param array<string, mixed> $document */
    public static function of(int $status, array $document): self
    {
        $kind = match ($status) {
            401 => Unauthorized::class,
            403 => Forbidden::class,
            404 => NotFound::class,
            409 => Conflict::class,
            412 => PreconditionFailed::class,
            413 => TooLarge::class,
            422 => InvalidInput::class,
            429 => RateLimited::class,
            502, 503, 504 => Unavailable::class,
            default => self::class,
        };
        $detail = $document['detail'] ?? "The server answered $status.";
        return new $kind($status, $detail, $document['errors'] ?? []);
    }
}
