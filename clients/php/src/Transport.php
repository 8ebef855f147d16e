<?php

declare(strict_types=1);

namespace Steelyard;

use Steelyard\Error\ConnectionFailed;
use Steelyard\Error\NotFound;
use Steelyard\Error\Problem;
use Steelyard\Error\RateLimited;
use Steelyard\Error\SteelyardError;
use Steelyard\Error\Unavailable;

/**
 * Sends a request, and sends it again only when that cannot do anything twice.
 *
 * @internal
 */
final class Transport
{
    private const LONGEST_BACKOFF = 8.0;
    private const LONGEST_RETRY_AFTER = 60;
    // Seconds that a request may wait out rate limits before each further 429 uses up a retry.
    private const RATE_LIMIT_BUDGET = 120;

    private readonly \CurlHandle $curl;

    /** @param array<int, mixed> $curlOptions */
    public function __construct(
        private readonly string $url,
        private readonly string $key,
        private readonly int $retries,
        private readonly float $backoff,
        private readonly \Closure $sleep,
        private readonly array $curlOptions,
    ) {
        $this->curl = curl_init();
    }

    /**
     * @param array<string, string> $headers
     * @param string|array<string, \CURLStringFile>|null $body
     * @return string The answer's body, empty for a DELETE whose earlier attempt has worked.
     */
    public function send(
        string $method,
        string $target,
        array $headers,
        string|array|null $body,
        bool $repeatable,
        float $timeout,
    ): string {
        $lines = ["Authorization: Bearer $this->key", 'Expect:'];
        foreach ($headers as $name => $value) {
            $lines[] = "$name: $value";
        }
        if (strpbrk(implode($lines), "\r\n") !== false) {
            throw new \InvalidArgumentException('A header cannot hold a line break.');
        }
        $options = [
            CURLOPT_URL => $this->url . $target,
            CURLOPT_CUSTOMREQUEST => $method,
            CURLOPT_HTTPHEADER => $lines,
            CURLOPT_RETURNTRANSFER => true,
            CURLOPT_TIMEOUT_MS => (int) ceil(1000 * $timeout),
            // curl itself sends a request again if a kept connection closes without an answer.
            CURLOPT_FRESH_CONNECT => !$repeatable || $method === 'DELETE',
        ] + ($body === null ? [] : [CURLOPT_POSTFIELDS => $body]) + $this->curlOptions;

        for ($attempt = 0, $ranBefore = false, $rateLimitWait = 0; ;) {
            $outcome = $this->attempt($options);
            if (is_string($outcome)) {
                return $outcome;
            }
            [$error, $mayHaveRun, $askedWait] = $outcome;
            if ($error instanceof NotFound && $method === 'DELETE' && $ranBefore) {
                return '';
            }
            $passing = $error instanceof ConnectionFailed
                || $error instanceof Unavailable
                || $error instanceof RateLimited;
            $hopeless = $attempt >= $this->retries || $askedWait > self::LONGEST_RETRY_AFTER;
            if (!$passing || $hopeless || ($mayHaveRun && !$repeatable)) {
                throw $error;
            }
            $ranBefore = $ranBefore || $mayHaveRun;
            $backoff = min($this->backoff * 2 ** $attempt, self::LONGEST_BACKOFF);
            ($this->sleep)($askedWait + $backoff * random_int(500, 1000) / 1000);
            $isRateLimited = $error instanceof RateLimited && $askedWait > 0;
            $rateLimitWait += $isRateLimited ? $askedWait : 0;
            if (!$isRateLimited || $rateLimitWait > self::RATE_LIMIT_BUDGET) {
                $attempt++;
            }
        }
    }

    /**
     * @param array<int, mixed> $options
     * @return string|array{SteelyardError, bool, int} The body, or else the error, whether the
     *     request may have run, and the seconds of Retry-After.
     */
    private function attempt(#[\SensitiveParameter] array $options): string|array
    {
        $askedWait = 0;
        $readHeader = static function (\CurlHandle $curl, string $line) use (&$askedWait): int {
            if (preg_match('/^Retry-After:\s*(?:(\d+)|(.+?))\s*$/i', $line, $found)) {
                $askedWait = isset($found[2]) ? strtotime($found[2]) - time() : (int) $found[1];
            }
            return strlen($line);
        };
        curl_reset($this->curl);
        curl_setopt_array($this->curl, [CURLOPT_HEADERFUNCTION => $readHeader] + $options);
        $body = curl_exec($this->curl);
        $info = curl_getinfo($this->curl);
        if (!is_string($body)) {
            $error = new ConnectionFailed("No answer from $this->url: " . curl_error($this->curl));
            return [$error, $info['request_size'] > 0, 0];
        }
        $status = $info['http_code'];
        if ($status >= 200 && $status < 300) {
            return $body;
        }
        // A proxy in between answers in a form of its own.
        $ours = str_starts_with((string) $info['content_type'], 'application/problem+json');
        $document = $ours ? (array) json_decode($body, true) : [];
        return [Problem::of($status, $document), $status !== 429, max($askedWait, 0)];
    }

    /** @return array<string, string> Keeps the key out of var_dump and print_r. */
    public function __debugInfo(): array
    {
        return ['url' => $this->url];
    }
}
