<?php

declare(strict_types=1);

namespace Steelyard;

/** The item to answer now. To answer in a later request, keep its id and position. */
final class NextItem
{
    /** @param array<string, mixed>|null $content */
    public function __construct(
        public readonly string $id,
        public readonly int $position,
        public readonly ?array $content = null,
        public readonly ?string $deadline = null,
    ) {
    }
}
