<?php

declare(strict_types=1);

namespace Steelyard;

/** One examinee's run of a test. `document` has every field that the service sent. */
final class Session
{
    public readonly string $id;
    public readonly string $test;
    public readonly ?string $examinee;
    /** @var 'active'|'finished' */
    public readonly string $status;
    public readonly int $answered;
    public readonly ?float $theta;
    public readonly ?float $se;
    public readonly ?NextItem $nextItem;
    public readonly ?string $stopReason;
    /** @var array<string, mixed>|null */
    public readonly ?array $result;
    public readonly ?string $launchUrl;

    /** @param array<string, mixed> $document */
    public function __construct(public readonly array $document)
    {
        $this->id = $document['id'];
        $this->test = $document['test'];
        $this->examinee = $document['examinee'];
        $this->status = $document['status'];
        $this->answered = $document['answered'];
        $this->theta = $document['ability']['theta'];
        $this->se = $document['ability']['se'];
        $this->stopReason = $document['stop_reason'];
        $this->result = $document['result'];
        $this->launchUrl = $document['launch_url'] ?? null;
        $item = $document['next_item'] ?? null;
        $this->nextItem = $item === null ? null : new NextItem(
            $item['id'],
            $item['position'],
            $item['content'] ?? null,
            $item['deadline'] ?? null,
        );
    }
}
