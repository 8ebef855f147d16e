<?php

declare(strict_types=1);

namespace Steelyard;

use Steelyard\Error\BadSignature;

/** Checks that a webhook's request came from the service. */
final class Webhook
{
    private const TOLERANCE = 300;

    /**
     * The event, if it is signed and recent. `$body` must be the request's very bytes.
     *
     * @param array<string, string> $headers As `getallheaders()` gives them.
     * @return array{type: string, timestamp: string, data: array<string, mixed>}
     */
    public static function verify(
        #[\SensitiveParameter]
        string $secret,
        array $headers,
        string $body,
        ?int $now = null,
    ): array {
        $key = base64_decode(preg_replace('/^whsec_/', '', $secret), true);
        if (!$key) {
            throw new \InvalidArgumentException("The webhook's secret is empty or malformed.");
        }
        $sent = array_change_key_case($headers);
        $timestamp = $sent['webhook-timestamp'] ?? '';
        $signed = ($sent['webhook-id'] ?? '') . ".$timestamp.$body";
        $expected = 'v1,' . base64_encode(hash_hmac('sha256', $signed, $key, true));
        $matches = static fn (string $signature): bool => hash_equals($expected, $signature);
        if (!array_filter(explode(' ', $sent['webhook-signature'] ?? ''), $matches)) {
            throw new BadSignature('The request is not signed with this secret.');
        }
        if (abs(($now ?? time()) - (int) $timestamp) > self::TOLERANCE) {
            throw new BadSignature("The request's time is over five minutes from this machine's.");
        }
        return json_decode($body, true, flags: JSON_THROW_ON_ERROR);
    }
}
