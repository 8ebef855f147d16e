<?php

declare(strict_types=1);

namespace Steelyard\Error;

/** 412: someone else has made a newer version. */
final class PreconditionFailed extends Problem
{
}
