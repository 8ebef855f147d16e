<?php

declare(strict_types=1);

namespace Steelyard;

use Steelyard\Error\JobFailed;
use Steelyard\Error\SteelyardError;
use Steelyard\Error\WaitTimedOut;

/** The everyday calls by name, and `request` for all others. Times are in seconds. */
final class Client
{
    private const UPLOAD_TIMEOUT = 300.0;

    private readonly Transport $transport;
    private readonly \Closure $sleep;
    private readonly float $longTimeout;

    /**
     * @param float $timeout For one whole attempt.
     * @param float $backoff The pause before a retry starts near this and doubles.
     * @param array<int, mixed> $curlOptions Such as CURLOPT_PROXY or CURLOPT_CAINFO.
     */
    public function __construct(
        string $url,
        #[\SensitiveParameter]
        string $key,
        private readonly float $timeout = 30.0,
        int $retries = 6,
        float $backoff = 0.25,
        array $curlOptions = [],
        ?\Closure $sleep = null,
    ) {
        if (!preg_match('~^https?://~', $url)) {
            throw new \InvalidArgumentException('The URL must begin with http:// or https://.');
        }
        [$url, $key] = [rtrim($url, '/'), trim($key)];
        $this->sleep = $sleep ?? static fn (float $seconds) => usleep((int) (1e6 * $seconds));
        $this->transport = new Transport($url, $key, $retries, $backoff, $this->sleep, $curlOptions);
        $this->longTimeout = max($timeout, self::UPLOAD_TIMEOUT);
    }

    /** `path('banks', $bank, 'items', $item)` is `/v1/banks/...`, with each part escaped. */
    public static function path(string ...$parts): string
    {
        if (array_intersect($parts, ['', '.', '..'])) {
            throw new \InvalidArgumentException('An empty name, . or .. cannot be part of a path.');
        }
        return '/v1/' . implode('/', array_map(rawurlencode(...), $parts));
    }

    /**
     * Any call of the API. Returns its JSON, or null for a 204.
     *
     * @param array<string, mixed>|null $json
     * @param array<string, mixed> $query
     * @param array<string, string> $headers
     * @param bool|null $repeatable Whether to send it again after a lost reply. Default: a GET,
     *     PUT or DELETE without If-Match.
     * @return array<string, mixed>|null
     */
    public function request(
        string $method,
        string $path,
        ?array $json = null,
        array $query = [],
        array $headers = [],
        ?bool $repeatable = null,
        ?float $timeout = null,
    ): ?array {
        $method = strtoupper($method);
        $repeatable ??= in_array($method, ['GET', 'PUT', 'DELETE'], true)
            && !isset(array_change_key_case($headers)['if-match']);
        $body = $json === null ? null : json_encode((object) $json, JSON_THROW_ON_ERROR);
        return self::decode($this->transport->send(
            $method,
            $path . self::queryString($query),
            $headers + ['Content-Type' => 'application/json'],
            $body,
            $repeatable,
            $timeout ?? $this->timeout,
        ));
    }

    /**
     * Every entry of a list. Pages are fetched as they are needed.
     *
     * @param array<string, mixed> $query
     * @return \Generator<int, array<string, mixed>>
     */
    public function pages(string $path, array $query = []): \Generator
    {
        do {
            $page = $this->request('GET', $path, query: $query);
            foreach ($page['items'] as $entry) {
                yield $entry;
            }
            $query['cursor'] = $page['next'];
        } while ($page['next'] !== null);
    }

    /**
     * Create a bank, or make these its items. Discarding stored data needs `$force`.
     *
     * @param array<array<string, mixed>> $items
     * @param array<string, mixed> $settings
     * @return array<string, mixed>
     */
    public function putBank(string $bank, array $items, array $settings = [], bool $force = false): array
    {
        $json = ['items' => array_values($items)] + $settings;
        $query = $force ? ['force' => true] : [];
        return $this->request('PUT', self::path('banks', $bank), $json, $query, timeout: $this->longTimeout);
    }

    /**
     * Upload the contents of a bank file. With `$add`, the bank's other items stay.
     *
     * @param array<string, mixed> $options Such as dry_run, force and dialect.
     * @return array<string, mixed>
     */
    public function uploadBank(
        string $bank,
        string $contents,
        ?string $parameters = null,
        bool $add = false,
        array $options = [],
    ): array {
        $parts = ['file' => new \CURLStringFile($contents, 'file')];
        if ($parameters !== null) {
            $parts['parameters'] = new \CURLStringFile($parameters, 'parameters');
        }
        $target = self::path('banks', $bank) . ($add ? '/items' : '') . self::queryString($options);
        $method = $add ? 'POST' : 'PUT';
        return self::decode(
            $this->transport->send($method, $target, [], $parts, true, $this->longTimeout),
        );
    }

    /** @return array<string, mixed> */
    public function getBank(string $bank): array
    {
        return $this->request('GET', self::path('banks', $bank));
    }

    /**
     * @param array<string, mixed> $query
     * @return \Generator<int, array<string, mixed>>
     */
    public function items(string $bank, array $query = []): \Generator
    {
        return $this->pages(self::path('banks', $bank, 'items'), $query);
    }

    /**
     * @param array<string, mixed> $design
     * @return array<string, mixed>
     */
    public function defineTest(string $test, array $design): array
    {
        return $this->request('PUT', self::path('tests', $test), $design);
    }

    /** @return array<string, mixed> */
    public function getTest(string $test): array
    {
        return $this->request('GET', self::path('tests', $test));
    }

    /**
     * Retries make only one session.
     *
     * @param array<string, mixed> $options Such as start, seed and group.
     */
    public function startSession(
        string $test,
        string|int|null $examinee = null,
        array $options = [],
        ?string $idempotencyKey = null,
    ): Session {
        return new Session($this->request(
            'POST',
            self::path('tests', $test, 'sessions'),
            ($examinee === null ? [] : ['examinee' => (string) $examinee]) + $options,
            headers: ['Idempotency-Key' => $idempotencyKey ?? bin2hex(random_bytes(16))],
            repeatable: true,
        ));
    }

    public function getSession(string $sessionId): Session
    {
        return new Session($this->request('GET', self::path('sessions', $sessionId)));
    }

    /**
     * Answer `$item`, the session's `nextItem`, by one of `$score`, `$answer` and `$skip`.
     *
     * `$score` takes a float so that PHP does not cut 0.5 to 0 unseen: the service refuses it.
     *
     * @param string|int|float|array<string>|null $answer
     */
    public function respond(
        string $sessionId,
        NextItem $item,
        int|float|null $score = null,
        string|int|float|array|null $answer = null,
        bool $skip = false,
    ): Session {
        $json = array_filter([
            'item' => $item->id,
            'position' => $item->position,
            'score' => $score,
            'answer' => is_array($answer) ? array_map(strval(...), array_values($answer)) : $answer,
            'skip' => $skip ?: null,
        ], static fn (mixed $value): bool => $value !== null);
        $path = self::path('sessions', $sessionId, 'responses');
        return new Session($this->request('POST', $path, $json, repeatable: true));
    }

    public function finishSession(string $sessionId): Session
    {
        $path = self::path('sessions', $sessionId, 'finish');
        return new Session($this->request('POST', $path, [], repeatable: true));
    }

    /**
     * A test's sessions, newest first. A list gives no `nextItem`.
     *
     * @param array<string, mixed> $query
     * @return \Generator<int, Session>
     */
    public function sessions(string $test, array $query = []): \Generator
    {
        foreach ($this->pages(self::path('tests', $test, 'sessions'), $query) as $document) {
            yield new Session($document);
        }
    }

    /**
     * A CSV with a row for each session, or for each response.
     *
     * @param 'results'|'responses' $kind
     */
    public function export(string $test, string $kind = 'results'): string
    {
        $path = self::path('tests', $test, "$kind.csv");
        return $this->transport->send('GET', $path, [], null, true, $this->longTimeout);
    }

    /**
     * The job once it has finished. Throws JobFailed or WaitTimedOut.
     *
     * @param (callable(float): void)|null $progress
     * @return array<string, mixed>
     */
    public function waitForJob(string $jobId, float $timeout = 3600, ?callable $progress = null): array
    {
        $deadline = hrtime(true) / 1e9 + $timeout;
        for ($pause = 0.05; ; $pause = min(1.5 * $pause, 2.0)) {
            $job = $this->request('GET', self::path('jobs', $jobId));
            if ($progress !== null) {
                $progress($job['progress']);
            }
            if ($job['status'] === 'finished') {
                return $job;
            }
            if (in_array($job['status'], ['failed', 'cancelled'], true)) {
                throw new JobFailed($job);
            }
            if (hrtime(true) / 1e9 >= $deadline) {
                throw new WaitTimedOut("The job $jobId is still {$job['status']}.");
            }
            ($this->sleep)($pause);
        }
    }

    /** @return array<string, mixed>|null */
    private static function decode(string $body): ?array
    {
        $document = json_decode($body, true);
        if ($body !== '' && !is_array($document)) {
            throw new SteelyardError('The answer is not JSON.');
        }
        return $document;
    }

    /** @param array<string, mixed> $query */
    private static function queryString(array $query): string
    {
        $flat = array_map(static fn (mixed $v) => is_array($v) ? implode(',', $v) : $v, $query);
        // The separator is given, as Moodle sets PHP's default to &amp;.
        $text = http_build_query($flat, '', '&');
        return $text === '' ? '' : "?$text";
    }
}
