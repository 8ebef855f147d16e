<?php

declare(strict_types=1);

namespace Steelyard\Error;

/** 429, after every retry. */
final class RateLimited extends Problem
{
}
